"""Models reached through LiteLLM, alone and as the Agents SDK's model."""

import json
from http.server import BaseHTTPRequestHandler

import pytest
from canned import serving
from lab import effects, named
from local_server import LocalServer

MODELS = ["openai/gpt-4o-mini", "anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"]
STYLES = ["plain", "stream", "async", "async stream"]


@pytest.fixture
def litellm(lab):
    """Imported only now: without the lab's environment it would fetch its price list."""
    import litellm

    return litellm


async def complete(litellm, style, model, **options):
    asked = {"model": model, "messages": [{"role": "user", "content": "Hello there"}], **options}
    if "stream" in style:
        asked |= {"stream": True, "stream_options": {"include_usage": True}}
    reply = await litellm.acompletion(**asked) if "async" in style else litellm.completion(**asked)
    if "stream" not in style:
        return [reply.choices[0].message.content]
    chunks = [chunk async for chunk in reply] if "async" in style else list(reply)
    return [chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("model", MODELS)
def test_a_call_is_one_model_span_with_the_servers_tokens(lab, litellm, model, style):
    run = lab.round_trip(lambda: complete(litellm, style, model))
    (span,) = run.spans
    assert span.status == "ok" and span.name.startswith(model.partition("/")[2])
    assert span.call.reply.text == "".join(lab.result) == "Reply to: Hello there"
    assert run.totals.input_tokens == lab.server.counts()["input_tokens"]
    assert not run.info.get("connections")


@pytest.mark.parametrize("style", STYLES)
def test_a_provider_with_a_format_of_its_own_is_taped_in_litellms(lab, litellm, ollama, style):
    run = lab.round_trip(lambda: complete(litellm, style, "ollama_chat/qwen", api_base=ollama))
    (span,) = run.spans
    assert span.call.prompt.messages[0].text == "Hello there"
    assert span.call.reply.text == "".join(lab.result) == "Good day"
    assert (span.status, run.totals.input_tokens, run.totals.output_tokens) == ("ok", 11, 2)
    assert not run.info.get("connections")


def test_such_a_providers_error_is_raised_again(lab, litellm, ollama):
    async def program():
        with pytest.raises((litellm.InternalServerError, litellm.APIConnectionError)) as refused:
            await complete(litellm, "plain", "ollama_chat/missing", api_base=ollama)
        return str(refused.value), refused.value.status_code

    assert lab.round_trip(program).spans[0].status == "failed"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("model", MODELS[1:])
def test_as_the_model_of_an_agent(lab, litellm, model, streamed):
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.extensions.models.litellm_model import LitellmModel

    @function_tool
    def weather(city: str) -> str:
        effects.append(city)
        return f"sunny in {city}"

    async def program():
        agent = Agent(name="Forecaster", model=LitellmModel(model), tools=[weather])
        asked = {"input": "Paris and Lima?", "run_config": RunConfig(tracing_disabled=True)}
        if not streamed:
            return (await Runner.run(agent, **asked)).final_output
        result = Runner.run_streamed(agent, **asked)
        async for _ in result.stream_events():
            pass
        return result.final_output

    run = lab.round_trip(program)
    assert lab.result == "Answer: sunny in Paris; sunny in Lima"
    assert [span.agent for span in run.spans if span.call] == ["Forecaster"] * 2
    assert len(named(run, "weather")) == run.totals.tool_calls == 2
    assert run.totals.input_tokens == lab.server.counts()["input_tokens"]


@pytest.fixture
def ollama():
    """The address of a server that speaks Ollama's own format, one JSON object for each line."""

    def line(text, **more):
        message = {"role": "assistant", "content": text}
        return {"model": "qwen", "message": message, "done": bool(more), **more}

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
            end = {"done_reason": "stop", "prompt_eval_count": 11, "eval_count": 2}
            lines = [line("Good"), line(" day"), line("", **end)]
            lines = lines if asked.get("stream") else [line("Good day", **end)]
            missing = asked.get("model") == "missing"
            self.send_response(500 if missing else 200)
            self.end_headers()
            self.wfile.write("\n".join(map(json.dumps, lines)).encode())

    with LocalServer(Handler).running() as server:
        yield server.url


HELLO = [{"role": "user", "content": "Hello there"}]
CLAUDE = {"model": "anthropic/claude-haiku-4-5", "messages": HELLO, "max_tokens": 99}


def events_in(pieces):
    return [line for line in b"".join(pieces).splitlines() if line.startswith(b"event:")]


async def streamed_messages(litellm):
    stream = await litellm.anthropic.messages.acreate(**CLAUDE, stream=True)
    return events_in([piece async for piece in stream])


async def responses(litellm):
    return (await litellm.aresponses(model="openai/gpt-5", input="Hi")).output[0].content[0].text


ENTRY_POINTS = {
    "async messages": lambda m: m.anthropic.messages.acreate(**CLAUDE),
    "async streamed messages": streamed_messages,
    "responses": responses,
    "text": lambda m: m.text_completion(model="gpt-4o-mini", prompt="Hi").choices[0].text,
    "image": lambda m: m.image_generation(model="gpt-image-1-mini", prompt="A cat.").data,
    "speech": lambda m: m.speech(model="openai/tts-1", voice="ash", input="Hi").content,
    "transcription": lambda m: m.transcription("gpt-4o-transcribe", ("a.wav", b"RIFF")).text,
}


@pytest.mark.parametrize("entry", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_every_entry_point_is_one_call_and_is_served(lab, litellm, entry):
    run = lab.round_trip(lambda: entry(litellm))
    assert [(span.kind, span.status) for span in run.spans] == [("model", "ok")]
    assert (run.totals.input_tokens or 0) == lab.server.counts()["input_tokens"]


def test_native_ocr_is_a_call_of_unknown_tokens(lab, litellm):
    def program():
        document = {"type": "document_url", "document_url": "data:application/pdf;base64,aGk="}
        asked = {"model": "mistral/mistral-ocr-latest", "api_key": "dummy", "api_base": server.url}
        return litellm.ocr(document=document, **asked).pages[0].markdown

    with serving(lambda *_: {"model": "ocr", "pages": [{"index": 0, "markdown": "Hi"}]}) as server:
        totals = lab.round_trip(program).totals
    assert (lab.result, len(server.sent)) == ("Hi", 1)
    assert (totals.model_calls, totals.input_tokens) == (1, None)
