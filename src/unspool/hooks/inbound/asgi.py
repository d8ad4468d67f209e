"""A run around each call of an ASGI application, which lasts until its response has been sent."""

from __future__ import annotations

from typing import Any

from unspool.recorder import request_runs
from unspool.recorder.current import inside


def recording(original: Any) -> Any:
    """For a method that takes `scope`, `receive` and `send`, and perhaps more after them."""

    # With these arguments named: uvicorn tells a factory by calling it with none.
    async def call(
        app: Any, /, scope: Any, receive: Any, send: Any, *args: Any, **kwargs: Any
    ) -> Any:
        is_request = isinstance(scope, dict) and scope.get("type") in ("http", "websocket")
        run = request_runs.begin_request(_method(scope), scope.get("path")) if is_request else None
        if run is None:
            return await original(app, scope, receive, send, *args, **kwargs)
        run.route = lambda: _route(scope)
        try:
            with inside(run.root):
                result = await original(app, scope, receive, _watching(send, run), *args, **kwargs)
        except BaseException as error:
            run.end(error)
            raise
        run.end()
        return result

    return call


def _watching(send: Any, run: request_runs.RequestRun) -> Any:
    async def watched(message: Any) -> Any:
        if isinstance(message, dict) and message.get("type") == "http.response.start":
            run.http_status = message.get("status", 0)
        return await send(message)

    return watched


def _method(scope: Any) -> Any:
    return scope.get("method", "WEBSOCKET")


def _name(scope: Any, path: Any) -> str:
    return f"{_method(scope)} {path}"


def _route(scope: Any) -> str | None:
    """The path with each parameter's name in place of its value: /orders/{id}."""
    if template := scope.get("path_template"):
        return _name(scope, template)
    if not (values := scope.get("path_params")):
        return None
    path, whole = str(scope["path"]), getattr(scope.get("route"), "path_format", None)
    # A route that was mounted or included knows only its own end of the path.
    own_end = whole.format_map(values) if whole else None
    if own_end and path.endswith(own_end):
        return _name(scope, path.removesuffix(own_end) + str(whole))
    names = {str(value): f"{{{name}}}" for name, value in values.items()}
    return _name(scope, "/".join(names.get(part, part) for part in path.split("/")))
