import copy
from collections import defaultdict

import model_server
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import script

from unspool.model.messages import Message, Part, Reply, Usage
from unspool.providers import _MODULES, wire_for, wire_named
from unspool.providers.loose import at
from unspool.providers.wire import Frame

CHATS = ["openai.chat", "openai.responses", "anthropic.messages", "gemini"]
MORE_CHATS = ["bedrock.converse", "ollama", "gemini.interactions"]
STREAMED = ["/v1/responses", "/v1/chat/completions", "/v1/messages", "/model/m/converse-stream"]
STREAMED += ["/v1beta/interactions"]
CALL = Part("tool_call", id="c1", name="weather", arguments={"city": "東京"})
REPLY = Reply(
    "m", [Message("assistant", [Part("text", "One moment."), CALL])], "tool_calls", Usage(12, 5)
)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/openai/deployments/x/chat/completions?api-version=1", "openai.chat"),
        ("/v1/responses/", "openai.responses"),
        ("/v1/embeddings", "openai.embeddings"),
        ("/v1/messages?beta=true", "anthropic.messages"),
        ("/v1/projects/p/publishers/anthropic/models/claude:rawPredict", "anthropic.messages"),
        ("/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse", "gemini"),
        ("/model/arn:aws:bedrock:us-east-1:0:inference-profile/x/converse", "bedrock.converse"),
        ("/api/generate", "ollama"),
        ("/v1/audio/translations", "openai.transcription"),
        ("/v1/messages/count_tokens", None),
        ("/v1/threads/t/messages", None),
        ("/v1/traces/ingest", None),
    ],
)
def test_a_path_names_its_api(path, name):
    assert getattr(wire_for(path), "name", None) == name


@pytest.mark.parametrize("name", CHATS + MORE_CHATS)
def test_a_written_reply_reads_back_plain_and_streamed(name):
    wire = wire_named(name)
    body = wire.write_reply(REPLY, {})
    frames = wire.write_stream(body)
    assert [wire.is_last(frame) for frame in frames] == [False] * (len(frames) - 1) + [True]
    for reply in (wire.read_response(body), wire.read_stream(frames)):
        assert (reply.messages, reply.finish_reason) == (REPLY.messages, "tool_calls")
        assert (reply.usage.input_tokens, reply.usage.output_tokens) == (12, 5)


def scripted_stream(path, text, calls):
    api = model_server.api_at(path)[0]
    body = api.write(script.Reply("m", text, calls, 1000, 100, 900, 0))
    return [Frame(*event) for event in api.stream(body, {"stream_options": {"include_usage": 1}})]


@pytest.mark.parametrize("path", STREAMED)
def test_deltas_give_each_growing_text_a_channel_of_its_own(path):
    arguments = ['{"city": "Paris, France"}', '{"city": "Tokyo, Japan"}']
    calls = [script.Call(f"c{n}", "weather", text) for n, text in enumerate(arguments)]
    channels = defaultdict(str)
    for frame in scripted_stream(path, "", calls):
        for channel, place in wire_for(path).deltas(frame.data):
            channels[channel] += at(frame.data, place)
    assert [text for text in channels.values() if text] == arguments


@pytest.mark.parametrize("path", STREAMED)
def test_a_stream_cut_anywhere_gives_the_text_so_far(path):
    text = "The parcel left the depot this morning."
    frames = scripted_stream(path, text, [])
    untouched = copy.deepcopy(frames)
    replies = [wire_for(path).read_stream(frames[:n]) for n in range(len(frames) + 1)]
    assert all(text.startswith(reply.text) for reply in replies)
    assert replies[len(frames) // 2].text and replies[len(frames) // 2].finish_reason is None
    assert (replies[-1].text, replies[-1].finish_reason) == (text, "stop")
    assert (replies[-1].usage.input_tokens, replies[-1].usage.cached_tokens) == (1000, 900)
    assert frames == untouched


def test_running_totals_on_every_chunk_are_not_added_up():
    frames = [Frame(None, {"usage": {"prompt_tokens": 40, "completion_tokens": n}}) for n in (1, 3)]
    assert wire_named("openai.chat").read_stream(frames).usage == Usage(40, 3)


def streamed_calls(*functions, **shared):
    pieces = [{**shared, "function": {"name": n, "arguments": a}} for n, a in functions]
    frames = [Frame(None, {"choices": [{"delta": {"tool_calls": [piece]}}]}) for piece in pieces]
    return [(c.name, c.arguments) for c in wire_named("openai.chat").read_stream(frames).tool_calls]


@pytest.mark.parametrize("shared", [{}, {"id": ""}, {"index": 0}])
def test_chat_calls_without_index_or_id_are_told_apart(shared):
    one = {"n": 1}
    whole = [("weather", '{"n": 1}'), ("clock", '{"n": 1}'), ("clock", '{"n": 1}')]
    assert streamed_calls(*whole, **shared) == [("weather", one), ("clock", one), ("clock", one)]
    for repeated in ("weather", None):
        pieces = [("weather", '{"n":'), (repeated, '{"n": 1}'), (repeated, "}")]
        assert streamed_calls(*pieces, **shared) == [("weather", {"n": one})]


def test_chat_calls_that_share_an_index_are_told_apart_by_id():
    pieces = [{"index": 0, "id": x, "function": {"name": x, "arguments": "{}"}} for x in "ab"]
    frames = [Frame(None, {"choices": [{"delta": {"tool_calls": [piece]}}]}) for piece in pieces]
    assert [c.name for c in wire_named("openai.chat").read_stream(frames).tool_calls] == ["a", "b"]


CONVERSATIONS = {
    "openai.chat": lambda turns: {
        "messages": [{"role": "developer", "content": "Be brief."}]
        + [
            message
            for x in turns
            for message in (
                {"role": "assistant", "tool_calls": [{"id": x, "function": {"name": "f"}}]},
                {"role": "tool", "tool_call_id": x, "content": [{"type": "text", "text": x}]},
            )
        ]
    },
    "openai.responses": lambda turns: {
        "instructions": "Be brief.",
        "input": [
            item
            for x in turns
            for item in (
                {"type": "reasoning", "summary": []},
                {"type": "function_call", "call_id": x, "name": "f", "arguments": "{}"},
                {"type": "function_call_output", "call_id": x, "output": x},
            )
        ],
    },
    "anthropic.messages": lambda turns: {
        "system": "Be brief.",
        "messages": [
            {"role": role, "content": [block]}
            for x in turns
            for role, block in (
                ("assistant", {"type": "tool_use", "id": x, "name": "f", "input": {}}),
                ("user", {"type": "tool_result", "tool_use_id": x, "content": x}),
            )
        ],
    },
    "gemini": lambda turns: {
        "system_instruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": role, "parts": [part]}
            for x in turns
            for role, part in (
                ("model", {"functionCall": {"id": x, "name": "f"}}),
                ("user", {"function_response": {"id": x, "response": {"result": x}}}),
            )
        ],
    },
}


@pytest.mark.parametrize("name", CHATS)
def test_a_conversation_reads_the_same_in_every_format(name):
    wire, body = wire_named(name), CONVERSATIONS[name](["old", "new"])
    messages = wire.read_request(body, "").messages
    assert [m.role for m in messages] == ["system", "assistant", "tool", "assistant", "tool"]
    assert messages[0].text == "Be brief."
    assert wire.tool_results(body) == [Part("tool_result", "new", "new")]


HOSTED = {
    "openai.responses": {
        "output": [{"type": "mcp_call", "id": "1", "name": "f", "arguments": "{}", "error": "down"}]
    },
    "anthropic.messages": {
        "content": [
            {"type": "mcp_tool_use", "id": "1", "name": "f", "input": {}},
            {"type": "mcp_tool_result", "tool_use_id": "1", "content": "down", "is_error": True},
        ]
    },
}


@pytest.mark.parametrize("name", HOSTED)
def test_a_tool_that_the_provider_ran_is_one_part_with_its_result(name):
    (message,) = wire_named(name).read_response(HOSTED[name]).messages
    assert message.parts == [Part("hosted_tool", "down", "1", "f", {}, is_error=True)]


def test_gemini_counts_thoughts_inside_the_output():
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 4, "thoughtsTokenCount": 30}
    reply = wire_named("gemini").read_response({"usageMetadata": usage})
    assert reply.usage == Usage(9, 34, reasoning_tokens=30)


def test_embeddings_are_described_and_not_spelt_out():
    body = {"data": [{"embedding": "A" * 16}], "usage": {"prompt_tokens": 3}}
    reply = wire_named("openai.embeddings").read_response(body)
    assert (reply.text, reply.usage) == ("[1 embedding of 3 dimensions]", Usage(3, 0))


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", CHATS)
@settings(max_examples=12)
@given(odd=st.sampled_from([None, True, -1, 1e400, "", "x", [], [None], [[]], {}, {"a": []}]))
def test_no_reader_raises_whichever_value_is_odd(name, odd):
    wire = wire_named(name)
    body = wire.write_reply(REPLY, {})
    sample = [CONVERSATIONS[name]("a"), body, HOSTED.get(name)]
    sample += [frame.data for frame in wire.write_stream(body)]
    for path in list(places(sample))[1:]:
        values = copy.deepcopy(sample)
        at(values, path[:-1])[path[-1]] = odd
        value, frames = values[path[0]], [Frame(None, data) for data in values[3:]]
        for each in (wire, wire_named("openai.embeddings")):
            each.read_request(value, ""), each.tool_results(value), each.read_response(value)
        wire.is_last(Frame(None, value)), wire.write_stream(value), wire.read_stream(frames)
        assert all(isinstance(at(value, place), str) for _, place in wire.deltas(value))


ODD = [None, True, -1, 1e400, "", "x", [], [None], [[]], {}, {"a": []}]
ASKED = {
    "model": "m",
    "prompt": "p",
    "input": [{"type": "function_result", "call_id": "c", "result": "r"}],
    "messages": [
        {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": {}}}]},
        {"role": "tool", "content": [{"toolResult": {"content": [{"image": {"source": {}}}]}}]},
    ],
}


@pytest.mark.parametrize("writer", MORE_CHATS)
@pytest.mark.parametrize("odd", ODD, ids=repr)
def test_no_wire_raises_on_the_odd_values_of_another(writer, odd):
    body = wire_named(writer).write_reply(REPLY, {})
    written = wire_named(writer).write_stream(body)
    sample = [ASKED, body, *(frame.data for frame in written)]
    for path in list(places(sample))[1:]:
        values = copy.deepcopy(sample)
        at(values, path[:-1])[path[-1]] = odd
        value = values[path[0]]
        frames = [Frame(f.event, data) for f, data in zip(written, values[2:], strict=True)]
        for wire in map(wire_named, _MODULES):
            wire.read_request(value, ""), wire.tool_results(value), wire.job(value)
            wire.read_response(value), wire.is_last(Frame(None, value)), wire.read_stream(frames)
            assert all(isinstance(at(value, place), str) for _, place in wire.deltas(value))
