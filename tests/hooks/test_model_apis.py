"""The APIs beside plain chat, through their real clients."""

import base64
import io

import ollama
import openai
import pytest
from canned import HELLO, serving
from google import genai
from scripted.openai_media import PICTURE
from support import outline

import unspool


def assert_has_the_servers_tokens(run, server):
    counts = server.counts()
    for name in ("model_calls", "input_tokens", "output_tokens"):
        assert getattr(run.totals, name) == counts[name]


def weather(city: str) -> str:
    """Tell the weather."""
    return f"{city} is sunny"


@pytest.mark.parametrize("stream", [False, True])
def test_ollamas_client_has_tokens_inferred_tools_and_no_price(lab, stream):
    def chat(messages):
        found = client.chat("qwen3:4b", messages, tools=[weather], stream=stream)
        return list(found) if stream else [found]

    def program():
        messages = [{"role": "user", "content": "Oslo or Lima?"}]
        said = chat(messages)[0].message
        results = [f"{call.function.arguments['city']} is sunny" for call in said.tool_calls]
        return chat([*messages, said, *({"role": "tool", "content": text} for text in results)])

    client = ollama.Client(host=lab.server.url)
    run = lab.record(program)
    first = lab.result
    assert_has_the_servers_tokens(run, lab.server)
    tools = [(span.input, span.output) for span in run.spans if span.kind == "tool"]
    assert tools == [({"city": city}, f"{city} is sunny") for city in ("Oslo", "Lima")]
    assert (run.totals.cost_usd, run.span(1).call.provider) == (None, "ollama")
    lab.replay(run, program, live_tools=True)
    assert (lab.result, len(lab.server.requests)) == (first, 2)


def test_ollamas_async_client_streams_and_takes_a_set_answer(lab):
    async def program():
        client = ollama.AsyncClient(host=lab.server.url)
        return [part.message.content async for part in await client.chat("m", HELLO, stream=True)]

    run = lab.round_trip(program)
    assert "".join(lab.result) == run.spans[0].call.reply.text == "Reply to: Hello."
    lab.replay(run, program, set={1: "Good day."})
    assert lab.result == ["Good day."]


def test_a_background_response_is_one_call_with_the_answer_that_was_fetched(lab):
    def program():
        client, states = openai.OpenAI(), []
        job = client.responses.create(model="gpt-5", input="Research.", background=True)
        while job.status != "completed":
            states.append((job := client.responses.retrieve(job.id)).status)
        return states, job.output_text, client.responses.retrieve(job.id).output_text

    run = lab.round_trip(program)
    assert lab.result[0] == ["in_progress", "completed"]
    call, fetched_again = run.spans
    assert (call.status, call.call.reply.text, fetched_again.kind) == ("ok", lab.result[1], "http")
    assert call.call.prompt.messages[0].text == "Research."
    assert_has_the_servers_tokens(run, lab.server)


def test_a_background_response_that_is_never_fetched_has_unknown_tokens(lab):
    run = lab.record(
        lambda: openai.OpenAI().responses.create(model="o3", input="", background=True)
    )
    assert (run.totals.input_tokens, run.totals.cost_usd) == (None, None)
    assert "never fetched" in run.spans[0].call.usage_missing


@pytest.mark.parametrize("how", ["plain", "stream", "background"])
def test_geminis_interactions_are_recorded_and_replayed(lab, how):
    def program():
        options = {} if how == "plain" else {how: True}
        found = client.interactions.create(model="gemini-2.5-flash", input="Hello.", **options)
        while how == "background" and found.status != "completed":
            found = client.interactions.get(found.id)
        return [event.event_type for event in found] if how == "stream" else found.output_text

    client = genai.Client(http_options={"base_url": lab.server.url})
    run = lab.round_trip(program)
    assert [span.call.reply.text for span in run.spans] == ["Reply to: Hello."]
    assert_has_the_servers_tokens(run, lab.server)
    assert run.totals.cost_usd > 0


def test_speech_is_kept_as_audio_and_priced_by_its_characters(lab):
    def speak(model):
        return openai.OpenAI().audio.speech.create(model=model, voice="ash", input="Hello.").content

    run = lab.round_trip(lambda: [speak("tts-1"), speak("gpt-4o-mini-tts")])
    by_characters, by_tokens = (span.call for span in run.spans)
    (audio,) = by_characters.reply.parts("audio")
    assert audio.url == f"data:audio/wav;base64,{base64.b64encode(lab.result[0]).decode()}"
    assert (by_characters.cost_usd, by_tokens.cost_usd) == (pytest.approx(6 * 15 / 1e6), None)


def test_a_transcription_is_matched_by_the_content_of_its_file(lab):
    def transcribe(audio):
        api = openai.OpenAI().audio.transcriptions
        return lambda: api.create(model="gpt-4o-transcribe", file=("a.wav", io.BytesIO(audio))).text

    run = lab.round_trip(transcribe(b"RIFF\xff one"))
    assert outline(run) == ["model gpt-4o-transcribe ok"]
    assert run.spans[0].call.reply.text == lab.result
    assert run.totals.cost_usd == pytest.approx((50 * 6 + 4 * 10) / 1e6)
    with pytest.raises(unspool.ReplayMismatchError):
        lab.replay(run, transcribe(b"RIFF\xff two"))


def test_images_are_made_and_edited(lab):
    async def program():
        images, ask = openai.AsyncOpenAI().images, {"model": "gpt-image-1-mini", "prompt": "A cat."}
        made = await images.generate(**ask)
        return made.data, (await images.edit(image=("a.png", PICTURE), **ask)).data

    run = lab.round_trip(program)
    assert_has_the_servers_tokens(run, lab.server)
    assert [len(span.call.reply.parts("image")) for span in run.spans] == [1, 1]
    assert [part.type for part in run.spans[1].call.prompt.messages[0].parts] == ["text", "image"]


def test_a_text_completion_is_read(lab):
    usage = {"prompt_tokens": 5, "completion_tokens": 2}
    reply = {
        "model": "m",
        "choices": [{"text": " a time", "finish_reason": "stop"}],
        "usage": usage,
    }
    with serving(lambda *_: reply) as server:
        api = openai.OpenAI(base_url=f"{server.url}/v1").completions
        run = lab.round_trip(lambda: api.create(model="m", prompt="Once upon").choices[0].text)
    assert (run.spans[0].call.reply.text, run.totals.input_tokens) == (" a time", 5)
