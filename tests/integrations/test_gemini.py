"""google-genai: sync over httpx, async over aiohttp, and the functions that it calls itself."""

from contextlib import aclosing

import pytest
from google import genai
from lab import effects, named
from support import outline

import unspool
from unspool.recorder import process

MODEL = "gemini-2.5-flash"
STYLES = ["plain", "stream", "async", "async stream"]


def weather(city: str) -> dict:
    """The weather in a city."""
    effects.append(f"weather {city}")
    if city == "Oslo":
        raise LookupError("no station")
    return {"city": city, "celsius": 21}


async def generate(style, text, model=MODEL, **config):
    client = genai.Client()
    asked = {"model": model, "contents": text, "config": config}
    async with aclosing(client.aio):
        if style == "plain":
            replies = [client.models.generate_content(**asked)]
        elif style == "stream":
            replies = list(client.models.generate_content_stream(**asked))
        elif style == "async":
            replies = [await client.aio.models.generate_content(**asked)]
        else:
            replies = [
                reply async for reply in await client.aio.models.generate_content_stream(**asked)
            ]
    return [part.text for reply in replies for part in reply.parts or () if part.text]


@pytest.mark.parametrize("style", STYLES)
def test_a_call_is_read_back_with_its_messages_tokens_and_cost(lab, style):
    run = lab.round_trip(lambda: generate(style, "Hello there", system_instruction="Be brief."))
    (span,) = run.spans
    assert (span.name, span.call.provider, span.call.streamed) == (
        MODEL,
        "google",
        "stream" in style,
    )
    assert [message.text for message in span.call.prompt.messages] == ["Be brief.", "Hello there"]
    assert span.call.reply.text == "".join(lab.result) == "Reply to: Hello there"
    counts = lab.server.counts()
    assert run.totals.input_tokens == counts["input_tokens"]
    assert run.totals.output_tokens == counts["output_tokens"]
    assert run.totals.cost_usd > 0
    assert b"dummy-gemini-key" not in run.path.read_bytes()


@pytest.mark.parametrize("style", STYLES)
def test_functions_that_the_client_calls_are_tools(lab, style):
    run = lab.round_trip(lambda: generate(style, "Paris and Oslo?", tools=[weather]))
    assert (run.totals.model_calls, run.totals.tool_calls) == (2, 2)
    paris, oslo = named(run, "weather")
    assert (paris.input, paris.output) == ({"city": "Paris"}, {"city": "Paris", "celsius": 21})
    assert (oslo.error.type, oslo.inferred) == ("LookupError", False)
    assert "no station" in "".join(lab.result)


def test_a_function_that_is_already_a_tool_is_one_call(lab):
    run = lab.round_trip(lambda: generate("plain", "Paris?", tools=[unspool.tool(weather)]))
    assert run.totals.tool_calls == 1


@pytest.mark.parametrize("style", STYLES)
def test_an_error_is_recorded_and_raised_again(lab, style):
    async def program():
        with pytest.raises(genai.errors.ClientError) as refused:
            await generate(style, "Hello", model="gpt-4-32k")
        return refused.value.code, refused.value.message

    assert outline(lab.round_trip(program)) == ["model gpt-4-32k failed"]


def test_a_cut_aiohttp_stream_keeps_its_start(lab):
    import aiohttp

    async def program():
        with pytest.raises(aiohttp.ClientPayloadError):
            await generate("async stream", "A rather long greeting")

    lab.server._fault, lab.server.delay = "cut", 0.02
    (span,) = lab.round_trip(program).spans
    assert span.status == "failed" and span.call.reply.text.startswith("Reply to")


def test_the_clients_retry_is_one_call(lab):
    lab.server._fault = "429"
    retry = {"retry_options": {"attempts": 2, "initial_delay": 0.01, "max_delay": 0.01}}
    run = lab.record(program := lambda: generate("async", "Hello", http_options=retry))
    assert outline(run) == outline(lab.replay(run, program)) == [f"model {MODEL} warning"]


@pytest.mark.parametrize("style", STYLES[:3])
def test_after_init_a_call_with_functions_is_one_run(lab, monkeypatch, style):
    unspool.run("wakes the integrations")
    monkeypatch.setattr(process.State, "each", {})
    lab.call(lambda: generate(style, "Paris?", tools=[weather]))
    (run,) = unspool.runs()
    assert (run.status, run.totals.model_calls, run.totals.tool_calls) == ("ok", 2, 1)
