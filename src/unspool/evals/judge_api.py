"""Ask OpenAI's or Anthropic's API for a JSON object, and try again as their own SDKs do."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import tenacity

from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply
from unspool.model.text import one_line
from unspool.providers import anthropic, openai_chat
from unspool.providers.loose import Json, parsed

TIMEOUT_S = 600
# Thinking counts towards it. OpenAI's API needs no limit.
MAX_TOKENS = 16_000
_TRIES = 3
_LONGEST_WAIT_S = 120
_NO_SCHEMAS = re.compile(r"response_format|json_schema|output_config|output.format", re.IGNORECASE)
_backoff = tenacity.wait_exponential(0.5, max=8) + tenacity.wait_random(0, 0.25)


class JudgeApi:
    """`model` is a name, which may follow `openai:` or `anthropic:` to choose the API."""

    def __init__(self, model: str, mask: Callable[[str], str]) -> None:
        api, _, name = model.partition(":")
        if api not in ("openai", "anthropic"):
            api, name = "anthropic" if model.startswith("claude") else "openai", model
        self.model, self._is_claude, self._mask = name, api == "anthropic", mask
        self._base = os.environ.get(f"{api.upper()}_BASE_URL", "").rstrip("/")
        self._key = os.environ.get(f"{api.upper()}_API_KEY", "")
        if not self._base and not self._key:
            hint = "export it, or the same name with _BASE_URL for a server of your own"
            raise UnspoolError(f"the judge needs {api.upper()}_API_KEY", hint=hint)

    def ask(self, instructions: str, text: str, schema: Json | None) -> Reply:
        try:
            body = _sent(self._request(instructions, text, schema))
        except HTTPError as error:
            said = error.read().decode(errors="replace")
            if schema and error.code in (400, 422) and _NO_SCHEMAS.search(said):
                return self.ask(instructions, text, None)  # An older model, or a smaller server.
            raise UnspoolError(f"HTTP {error.code}: {one_line(self._mask(said), 200)}") from None
        return (anthropic.WIRE if self._is_claude else openai_chat.WIRE).read_response(body)

    def _request(self, instructions: str, text: str, schema: Json | None) -> Request:
        body: Json = {"model": self.model, "messages": [{"role": "user", "content": text}]}
        if self._is_claude:
            url = f"{self._base or 'https://api.anthropic.com'}/v1/messages"
            headers = {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
            body |= {"system": instructions, "max_tokens": MAX_TOKENS}
            if schema:
                body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        else:
            url = f"{self._base or 'https://api.openai.com/v1'}/chat/completions"
            headers = {"authorization": f"Bearer {self._key}"}
            body["messages"].insert(0, {"role": "system", "content": instructions})
            if schema:
                named = {"name": "verdict", "strict": True, "schema": schema}
                body["response_format"] = {"type": "json_schema", "json_schema": named}
        request = Request(url, json.dumps(body).encode())
        for name, value in (headers | {"content-type": "application/json"}).items():
            request.add_unredirected_header(name, value)
        return request


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, HTTPError):
        return isinstance(error, OSError | HTTPException)
    if (stated := error.headers.get("x-should-retry")) in ("true", "false"):
        return stated == "true"
    return error.code in (408, 409, 429) or error.code >= 500


def _wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked_s = _retry_after_s(error) if isinstance(error, HTTPError) else 0
    return asked_s if 0 < asked_s <= _LONGEST_WAIT_S else _backoff(state)


def _retry_after_s(error: HTTPError) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            return float(error.headers.get(name, "")) * unit
    with suppress(ValueError):
        return parsedate_to_datetime(error.headers.get("retry-after", "")).timestamp() - time.time()
    return 0


@tenacity.retry(
    retry=tenacity.retry_if_exception(_may_pass),
    wait=_wait_s,
    stop=tenacity.stop_after_attempt(_TRIES),
    reraise=True,
)
def _sent(request: Request) -> Any:
    with urlopen(request, timeout=TIMEOUT_S) as response:
        return parsed(response.read().decode(errors="replace"))
