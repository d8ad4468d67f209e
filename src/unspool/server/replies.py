"""JSON replies, and how an error becomes one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from unspool.model.errors import RunNotFoundError, UnavailableError, UnspoolError
from unspool.views.inspector.encoding import encode


class Refusal(UnspoolError):
    """An error with its own HTTP status. Any route may raise it."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        hint: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message, hint=hint)
        self.status, self.headers = status, headers


def json_reply(
    answer: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(encode(answer), status, headers, "application/json")


def error_reply(error: UnspoolError) -> Response:
    body = {"error": error.message, "hint": error.hint}
    if isinstance(error, Refusal):
        return json_reply(body, error.status, error.headers)
    if isinstance(error, UnavailableError):
        wait = {"Retry-After": str(max(1, error.retry_after_s))}
        return json_reply(body, 429 if error.busy else 503, wait)
    return json_reply(body, 404 if isinstance(error, RunNotFoundError) else 400)
