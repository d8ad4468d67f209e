"""The parts of a message stay apart, and the pieces of one text join."""

import pytest

from unspool.dialects.any_shape import read_messages
from unspool.providers import anthropic, bedrock_converse, gemini, gemini_interactions, openai_chat
from unspool.providers.wire import Frame

SAID = ("over 10", "0 exceptions")
APART = "over 10\n\n0 exceptions"
TYPED = [{"type": "text", "text": text} for text in SAID]
BARE = [{"text": text} for text in SAID]
SOURCE = {"type": "char_location", "cited_text": "Grass is green."}


def candidate(parts):
    return {"candidates": [{"content": {"role": "model", "parts": parts}}]}


@pytest.mark.parametrize(
    ("module", "body"),
    [
        (anthropic, {"content": TYPED}),
        (bedrock_converse, {"output": {"message": {"content": BARE}}}),
        (gemini, candidate(BARE)),
        (openai_chat, {"choices": [{"message": {"role": "assistant", "content": TYPED}}]}),
        (openai_chat, {"choices": [{"message": {"content": text}} for text in SAID]}),
    ],
)
def test_a_reply_reads_apart_and_is_matched_as_a_program_gets_it(module, body):
    reply = module.WIRE.read_response(body)
    assert (reply.text, reply.joined_text) == (APART, "over 100 exceptions")


def test_the_blocks_of_a_result_stay_apart_and_its_picture_is_one():
    picture = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [*TYPED, picture]}
    sent = [{"role": "user", "content": [result]}]
    for (read,) in (anthropic.read_request({"messages": sent}, "").messages, read_messages(sent)):
        assert [part.text or part.url for part in read.parts] == [
            APART,
            "data:image/png;base64,AAAA",
        ]


def test_a_text_that_is_cut_at_its_citations_is_one():
    blocks = [{"type": "text", "text": text} for text in ("It is ", "green", ".")]
    blocks[1]["citations"] = [SOURCE]
    cited = {"citationsContent": {"content": [{"text": "green"}]}}
    converse = {"output": {"message": {"content": [{"text": "It is "}, cited, {"text": "."}]}}}
    assert anthropic.read_response({"content": blocks}).text == "It is green."
    assert bedrock_converse.read_response(converse).text == "It is green."
    assert read_messages([{"role": "assistant", "content": blocks}])[0].text == "It is green."


@pytest.mark.parametrize(
    ("module", "event", "place"),
    [
        (anthropic, "content_block_delta", "index"),
        (bedrock_converse, "contentBlockDelta", "contentBlockIndex"),
    ],
)
def test_streamed_blocks_are_one_text_only_if_they_cite(module, event, place):
    deltas = [(0, {"text": "over "}), (0, {"text": "10"}), (1, {"text": "0 exceptions"})]

    def read():
        frames = [Frame(event=event, data={place: n, "delta": delta}) for n, delta in deltas]
        return module.read_stream(frames).text

    assert read() == APART
    deltas.append((1, {"citation": SOURCE}))
    assert read() == "over 100 exceptions"


def test_the_pieces_of_geminis_streams_join():
    chunks = [Frame(event=None, data=candidate([part])) for part in BARE]
    start = {"index": 0, "step": {"type": "model_output", "content": TYPED[:1]}}
    steps = [Frame(event=None, data=data) for data in (start, {"index": 0, "delta": TYPED[1]})]
    assert gemini.WIRE.read_stream(chunks).text == "over 100 exceptions"
    assert gemini_interactions.read_stream(steps).text == "over 100 exceptions"
