"""LiteLLM: calls whose wire format unspool does not read are taped in LiteLLM's own.

That is OpenAI's Chat Completions. All other calls pass the HTTP seam.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import litellm
import msgspec
from litellm.types.utils import ModelResponse, ModelResponseStream

from unspool.calls import network, outside
from unspool.calls.http.exchanges import Exchange
from unspool.calls.http.request import Request
from unspool.calls.http.routing import begin
from unspool.hooks.hook import Custom
from unspool.providers import sse
from unspool.recorder.faults import shielded

OWN_FORMATS = {"bedrock", "cloudflare", "cohere", "cohere_chat", "oci", "ollama", "ollama_chat"}
OWN_FORMATS |= {"predibase", "replicate", "sagemaker", "sagemaker_chat", "triton", "watsonx"}
# The arguments that make up the request. Keys, addresses and callbacks are left out.
REQUEST_FIELDS = (
    *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "response_format"),
    *("temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens", "n", "stop", "seed"),
    *("presence_penalty", "frequency_penalty", "reasoning_effort", "thinking"),
    *("stream", "stream_options"),
)
_BETA_HEADERS = "litellm.anthropic_beta_headers_manager"
_EXCHANGE = "_unspool_exchange"

# `acompletion` calls `completion`, and so do retries and fallbacks.
_within: ContextVar[bool] = ContextVar("unspool_litellm", default=False)


def _download(original: Any) -> Any:
    """LiteLLM updates a table of its own during the first call. A replay uses the bundled one."""

    def fetch(*args: Any, **kwargs: Any) -> Any:
        if outside.replaying():
            config = sys.modules[_BETA_HEADERS].GetAnthropicBetaHeadersConfig
            return config.load_local_beta_headers_config()
        with network.accounted_for():
            return original(*args, **kwargs)

    return fetch


def _completion(original: Any) -> Any:
    def completion(*args: Any, **kwargs: Any) -> Any:
        if (exchange := _begin(args, kwargs)) is None:
            return original(*args, **kwargs)
        with _calling(exchange):
            if answer := exchange.answer():
                answer.wait()
                return _tapped(_served(answer), exchange)
            with network.accounted_for():
                return _tapped(original(*args, **kwargs), exchange)

    return completion


def _async_completion(original: Any) -> Any:
    async def acompletion(*args: Any, **kwargs: Any) -> Any:
        if (exchange := _begin(args, kwargs)) is None:
            return await original(*args, **kwargs)
        with _calling(exchange):
            if answer := exchange.answer():
                await answer.await_turn()
                return _tapped(_served(answer), exchange)
            with network.accounted_for():
                return _tapped(await original(*args, **kwargs), exchange)

    return acompletion


def _begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Exchange | None:
    with shielded("recording a LiteLLM call"):
        given = dict(zip(("model", "messages"), args, strict=False), **kwargs)
        model = str(given.get("model"))
        listed = litellm.model_cost.get(model, {}).get("litellm_provider", "")
        provider = given.get("custom_llm_provider") or listed or model.partition("/")[0]
        custom = any(item["provider"] == provider for item in litellm.custom_provider_map)
        own = provider.removesuffix("_converse") in OWN_FORMATS
        if (own or custom or given.get("mock_response")) and not _within.get():
            body = {name: given[name] for name in REQUEST_FIELDS if given.get(name) is not None}
            content = msgspec.json.encode(body, enc_hook=as_json)
            return begin(Request("POST", f"//{provider}/chat/completions", body=content))
    return None


def as_json(value: Any) -> Any:
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else str(value)


@contextmanager
def _calling(exchange: Exchange) -> Iterator[None]:
    token = _within.set(True)
    try:
        yield
    except BaseException as error:
        exchange.close(error)
        raise
    finally:
        _within.reset(token)


def _tapped(result: Any, exchange: Exchange) -> Any:
    streamed = isinstance(result, litellm.CustomStreamWrapper)
    exchange.respond(200, {"content-type": "text/event-stream" if streamed else "application/json"})
    if streamed:
        vars(result)[_EXCHANGE] = _Closing(exchange)
    else:
        with shielded("recording a LiteLLM answer"):
            exchange.feed(result.model_dump_json(warnings=False).encode())
        exchange.close(exhausted=True)
    return result


class _Closing:
    """Ends the exchange of a stream that the program has dropped."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange

    def __del__(self) -> None:
        self.exchange.close()


@contextmanager
def _reading(exchange: Exchange) -> Iterator[None]:
    try:
        with network.accounted_for():  # Some providers are called with the first read.
            yield
    except (StopIteration, StopAsyncIteration):
        exchange.feed(b"data: [DONE]\n\n")
        exchange.close(exhausted=True)
        raise
    except BaseException as error:
        exchange.close(error)
        raise


def _fed(exchange: Exchange, chunk: Any) -> Any:
    with shielded("recording a LiteLLM answer"):
        exchange.feed(f"data: {chunk.model_dump_json(warnings=False)}\n\n".encode())
    return chunk


def _next(original: Any) -> Any:
    def __next__(stream: Any, *args: Any, **kwargs: Any) -> Any:
        if (tap := vars(stream).get(_EXCHANGE)) is None:
            return original(stream, *args, **kwargs)
        with _reading(tap.exchange):
            return _fed(tap.exchange, original(stream, *args, **kwargs))

    return __next__


def _async_next(original: Any) -> Any:
    async def __anext__(stream: Any, *args: Any, **kwargs: Any) -> Any:
        if (tap := vars(stream).get(_EXCHANGE)) is None:
            return await original(stream, *args, **kwargs)
        with _reading(tap.exchange):
            return _fed(tap.exchange, await original(stream, *args, **kwargs))

    return __anext__


def _served(answer: Any) -> Any:
    answer.raise_if_unanswered()
    if "event-stream" in dict(answer.headers).get("content-type", ""):
        return _ServedStream(answer)
    return ModelResponse(**msgspec.json.decode(b"".join(answer.pieces())))


class _ServedStream(litellm.CustomStreamWrapper):  # type: ignore[misc]
    """Programs test for the base class. Its own reading would shape the chunks a second time."""

    def __init__(self, answer: Any) -> None:
        decoder = sse.Decoder()
        frames = (frame for piece in answer.pieces() for frame in decoder.feed(piece))
        self._chunks = (ModelResponseStream(**f.data) for f in frames if isinstance(f.data, dict))
        self._answer, self.completion_stream = answer, None
        self._hidden_params: dict[str, Any] = {}

    @_next
    def __next__(self) -> Any:
        if (chunk := next(self._chunks, None)) is None:
            self._answer.finish()
            raise StopIteration
        return chunk

    @_async_next
    async def __anext__(self) -> Any:
        if (chunk := next(self._chunks, None)) is None:
            await self._answer.afinish()
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        vars(self)[_EXCHANGE].exchange.close()


_FETCH = f"{_BETA_HEADERS}:GetAnthropicBetaHeadersConfig.fetch_remote_beta_headers_config?"

HOOKS = [
    Custom("litellm:completion", _completion, required=True),
    Custom("litellm:acompletion", _async_completion, required=True),
    Custom("litellm:CustomStreamWrapper.__next__", _next, required=True),
    Custom("litellm:CustomStreamWrapper.__anext__", _async_next, required=True),
    Custom(_FETCH, _download),
]
