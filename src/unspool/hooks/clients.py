"""The kinds of hook for a library that sends HTTP requests to a model."""

from __future__ import annotations

from typing import Any

from unspool.calls.arguments import Signature
from unspool.calls.http.attempts import ClientCall, client_call
from unspool.calls.wrap import Visit, wrap
from unspool.hooks.hook import Hook


class OneCall(Hook):
    """The target sends a request, and sends it again if it fails. Those are one model call, which
    ends with the target's own error.
    """

    def wrapper(self, original: Any, signature: Signature) -> Any:
        return wrap(original, _Attempts)


class _Attempts(Visit):
    def __init__(self, *_: object) -> None:
        self._call = ClientCall()

    def __enter__(self) -> None:
        self._entered = client_call.set(self._call)

    def __exit__(self, *exception: object) -> None:
        try:  # noqa: SIM105 - every request passes here
            client_call.reset(self._entered)
        except ValueError:  # It was closed from another task.
            pass

    def close(self, result: Any, error: BaseException | None) -> None:
        self._call.finish(error)
