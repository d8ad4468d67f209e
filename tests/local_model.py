"""A scripted model for the OpenAI Agents SDK."""

import agents
from agents.items import ModelResponse
from openai.types import responses


class Local(agents.Model):
    """A model with no HTTP, which gives these output items in turn."""

    def __init__(self, *turns):
        self.turns = list(turns)

    async def get_response(self, *args, **kwargs):
        return ModelResponse(
            self.turns.pop(0), agents.Usage(1, input_tokens=5, output_tokens=2), None
        )

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


def says(text):
    part = responses.ResponseOutputText(type="output_text", text=text, annotations=[])
    return responses.ResponseOutputMessage(
        id="m", type="message", role="assistant", status="completed", content=[part]
    )


def calls(name):
    return responses.ResponseFunctionToolCall(
        type="function_call", call_id=f"call_{name}", name=name, arguments="{}"
    )
