"""Ask OpenAI's or Anthropic's API for a JSON object."""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.error import HTTPError

from unspool.experiments.addresses import usual_address
from unspool.experiments.posting import post
from unspool.experiments.rebuilding import MAX_TOKENS
from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply
from unspool.model.text import one_line
from unspool.providers import anthropic, openai_chat
from unspool.providers.loose import Json

_NO_SCHEMAS = re.compile(r"response_format|json_schema|output_config|output.format", re.IGNORECASE)


class JudgeApi:
    """`model` is a name, which may follow `openai:` or `anthropic:` to choose the API."""

    def __init__(self, model: str, mask: Callable[[str], str]) -> None:
        api, _, name = model.partition(":")
        if api not in ("openai", "anthropic"):
            api, name = "anthropic" if model.startswith("claude") else "openai", model
        self.model, self._mask = name, mask
        self._wire = anthropic.WIRE if api == "anthropic" else openai_chat.WIRE
        if (address := usual_address(self._wire)) is None:
            hint = "export it, or the same name with _BASE_URL for a server of your own"
            raise UnspoolError(f"the judge needs {api.upper()}_API_KEY", hint=hint)
        self._url, self._headers = address.url(self._wire, name), address.headers(self._wire)

    def ask(self, instructions: str, text: str, schema: Json | None) -> Reply:
        try:
            body = post(self._url, self._headers, self._body(instructions, text, schema))
        except HTTPError as error:
            said = error.read().decode(errors="replace")
            if schema and error.code in (400, 422) and _NO_SCHEMAS.search(said):
                return self.ask(instructions, text, None)  # An older model, or a smaller server.
            raise UnspoolError(f"HTTP {error.code}: {one_line(self._mask(said), 200)}") from None
        return self._wire.read_response(body)

    def _body(self, instructions: str, text: str, schema: Json | None) -> Json:
        body: Json = {"model": self.model, "messages": [{"role": "user", "content": text}]}
        if self._wire is anthropic.WIRE:
            body |= {"system": instructions, "max_tokens": MAX_TOKENS}
            if schema:
                body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        else:
            body["messages"].insert(0, {"role": "system", "content": instructions})
            if schema:
                named = {"name": "verdict", "strict": True, "schema": schema}
                body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body
