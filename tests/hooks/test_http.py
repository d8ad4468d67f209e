"""Model calls of the plain clients, seen at the HTTP layer."""

import asyncio
import gc

import anthropic
import httpx
import model_server
import openai
import pytest
from lab import Lab
from support import outline

import unspool
from unspool.recorder import faults, streams

ASK = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Tell me a story. " * 9}]}
USAGE = {"stream_options": {"include_usage": True}}


def chat(client=None, **options):
    return (client or openai.OpenAI()).chat.completions.create(**ASK, **options)


def texts(stream):
    return [chunk.choices[0].delta.content for chunk in stream if chunk.choices]


def test_a_call_reads_back_as_messages_settings_tokens_and_cost(lab):
    run = lab.round_trip(lambda: chat(temperature=0.5).choices[0].message.content)
    call = run.spans[0].call
    assert call.prompt.messages[0].text == ASK["messages"][0]["content"]
    assert (call.reply.text, call.reply.finish_reason) == (lab.result, "stop")
    assert call.prompt.settings["temperature"] == 0.5
    usage = call.usage
    assert usage.input_tokens == lab.server.counts()["input_tokens"]
    assert call.cost_usd == pytest.approx(
        (usage.input_tokens * 0.15 + usage.output_tokens * 0.6) / 1e6
    )


def test_the_request_and_the_response_are_as_without_recording(lab):
    sent = []
    hooks = {"request": [lambda request: sent.append((dict(request.headers), request.content))]}

    def raw():
        client = openai.OpenAI(http_client=httpx.Client(event_hooks=hooks))
        response = client.chat.completions.with_raw_response.create(**ASK, stream=True)
        return (
            response.headers["set-cookie"].partition("=")[0],
            type(response.parse()),
            texts(response.parse()),
        )

    bare = raw()
    run = lab.record(raw)
    assert (lab.result, sent[1]) == (bare, sent[0])
    assert run.spans[0].call.reply.text == "".join(filter(None, bare[2]))
    assert "cookie" not in run.path.read_text().lower()


def test_a_stream_without_usage_is_unknown_and_says_why(lab):
    run = lab.round_trip(lambda: (texts(chat(stream=True)), texts(chat(stream=True, **USAGE))))
    without, given = (span.call for span in run.spans)
    assert (without.usage.input_tokens, without.cost_usd) == (None, None)
    assert "include_usage" in without.usage_missing
    assert 0 < given.first_token_s <= run.spans[1].duration_s
    assert (run.totals.input_tokens, run.totals.calls_without_usage) == (
        given.usage.input_tokens,
        1,
    )


@pytest.mark.parametrize("how", ["break", "close", "drop", "never start"])
def test_an_abandoned_stream_is_one_cancelled_span_with_the_text_so_far(lab, how):
    def program():
        stream, seen = chat(stream=True), ""
        for _, chunk in zip(range(0 if how == "never start" else 3), stream, strict=False):
            seen += chunk.choices[0].delta.content or ""
        if how == "close":
            stream.close()
        del stream
        gc.collect()
        return seen

    lab.server.delay = 0.02
    (span,) = lab.round_trip(program).spans
    assert span.status == "cancelled"
    assert span.call.reply.text.startswith(lab.result)
    assert len(span.call.reply.text) < 100


async def test_a_served_stream_is_not_read_again_by_a_client_that_drains_it(lab):
    async def program():
        stream = await chat(openai.AsyncOpenAI(), stream=True)
        return [chunk.id async for chunk in stream]

    async with unspool.run() as recording:
        await program()
    async with unspool.replay(recording.id) as receipt:
        await program()
    replies = [unspool.load(each.id).spans[0].call.reply.text for each in (recording, receipt)]
    assert replies[0] == replies[1] != ""


async def test_async_calls_and_streams_of_both_clients(lab):
    async def program():
        answer = await openai.AsyncOpenAI().responses.create(model="gpt-4.1-mini", input="Hello.")
        asked = {"model": "claude-haiku-4-5", "max_tokens": 99, "messages": ASK["messages"]}
        async with anthropic.AsyncAnthropic().messages.stream(**asked) as stream:
            return answer.output_text, [text async for text in stream.text_stream]

    async with unspool.run() as recording:
        result = await program()
    async with unspool.replay(recording.id) as receipt:
        assert await program() == result
    assert (receipt.faithful, receipt.model_calls_served, len(lab.server.requests)) == (True, 2, 2)
    assert [s.call.reply.text for s in unspool.load(recording.id).spans] == [
        result[0],
        "".join(result[1]),
    ]


def test_a_call_that_timed_out_times_out_again(lab):
    async def program():
        try:
            return await asyncio.wait_for(chat(client), 0.3)
        except TimeoutError:
            return "too slow"

    client, lab.server.delay = openai.AsyncOpenAI(), 2
    assert outline(lab.round_trip(program)) == ["model gpt-4o-mini cancelled"]
    assert lab.result == "too slow"


def test_a_refused_connection_is_one_failed_call_with_its_retries(lab):
    with model_server.start() as gone:
        client = openai.OpenAI(base_url=gone.url, max_retries=1)

    def program():
        with pytest.raises(openai.APIConnectionError) as caught:
            chat(client)
        return type(caught.value.__cause__)

    (span,) = lab.round_trip(program).spans
    assert (span.status, span.error.type) == ("failed", "APIConnectionError")
    assert [note.kind for note in span.notes] == ["retry"]


def test_a_retry_loop_over_plain_httpx_is_one_call():
    with model_server.start("429") as server:
        url = f"{server.url}/v1/chat/completions"
        run = Lab(server).record(lambda: [httpx.post(url, json=ASK).status_code for _ in range(2)])
    assert (run.totals.model_calls, run.status) == (1, "warning")
    assert run.spans[0].notes[0].data["status"] == 429


def test_a_fault_of_the_recorder_costs_the_program_no_chunk(lab, monkeypatch, capsys):
    def broken(self, frame):
        raise RuntimeError("ours")

    bare = texts(chat(stream=True))
    monkeypatch.setattr(streams.StreamWriter, "add", broken)
    lab.record(lambda: texts(chat(stream=True)))
    assert lab.result == bare
    assert capsys.readouterr().err.count("unspool: warning") == 1
    faults._warned.clear()


def test_a_function_that_is_named_like_an_offered_tool_is_one(recorded):
    tool = recorded("openai_loop").run.span(2)
    assert (tool.name, tool.inferred, tool.attrs["taped"]) == ("get_weather", False, True)
    assert (tool.input, tool.output) == ({"city": "Lima"}, "Lima is sunny")
