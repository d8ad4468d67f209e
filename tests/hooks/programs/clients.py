"""Plain clients, each with what it does by itself: a retry, a function call, a stream."""

import asyncio

import anthropic
import litellm
import openai
import tenacity
from effects import effect
from google import genai

ASKED = [{"role": "user", "content": "Hello"}]


def weather(city: str) -> str:
    """The weather in a city."""
    effect(f"tool weather {city}")
    return "sunny"


@tenacity.retry(stop=tenacity.stop_after_attempt(2))
def ask_openai():
    reply = openai.OpenAI().chat.completions.create(model="gpt-4o-mini", messages=ASKED)
    return reply.choices[0].message.content


async def ask_later():
    async with anthropic.AsyncAnthropic() as client:
        reply = await client.messages.create(model="claude-haiku-4-5", max_tokens=9, messages=ASKED)
    mocked = await litellm.acompletion("gpt-4o-mini", ASKED, mock_response="Hi", stream=True)
    return reply.content[0].text, [chunk.choices[0].delta.content async for chunk in mocked]


print(ask_openai())
print(asyncio.run(ask_later()))
print(litellm.completion("gpt-4o-mini", ASKED, mock_response="Hi").choices[0].message.content)
gemini = genai.Client()
config = {"tools": [weather]}
print(gemini.models.generate_content(model="gemini-2.5-flash", contents="Lima", config=config).text)
