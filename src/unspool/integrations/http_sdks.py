"""The OpenAI and Anthropic clients: their retries are one call, which ends with their own error."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unspool.integrations.exchanges import ClientCall, client_call
from unspool.integrations.patching import wrap
from unspool.playback.boundary import Active


def install() -> None:
    for name in ("openai._base_client", "anthropic._base_client"):
        if hasattr(module := sys.modules.get(name), "AsyncAPIClient") and module:
            wrap(module.SyncAPIClient, "request", _request)
            wrap(module.AsyncAPIClient, "request", _async_request)
            wrap(module.BaseClient, "_calculate_retry_timeout", _back_off)


@contextmanager
def _one_call() -> Iterator[None]:
    call = ClientCall()
    token = client_call.set(call)
    try:
        yield
    except BaseException as error:
        call.finish(error)
        raise
    else:
        call.finish(None)
    finally:
        client_call.reset(token)


def _request(original: Any) -> Any:
    def request(*args: Any, **kwargs: Any) -> Any:
        with _one_call():
            return original(*args, **kwargs)

    return request


def _async_request(original: Any) -> Any:
    async def request(*args: Any, **kwargs: Any) -> Any:
        with _one_call():
            return await original(*args, **kwargs)

    return request


def _back_off(original: Any) -> Any:
    def back_off(*args: Any, **kwargs: Any) -> Any:
        seconds = original(*args, **kwargs)
        return 0.0 if Active.player is not None and not Active.player.forked else seconds

    return back_off
