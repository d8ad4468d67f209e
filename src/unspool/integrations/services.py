"""Web frameworks, their servers and Celery: where each takes in a request or a task.

The servers' hooks cover an application of any framework. The frameworks' also hold in their test
clients and under other servers, and know the route.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from unspool.adapter import Call, Custom, Seeing, Setup, Watch
from unspool.adapter.services import asgi, request_runs, wsgi
from unspool.adapter.spans import inside

_WSGI_WORKERS = ("SyncWorker", "ThreadWorker", "GeventWorker", "EventletWorker")


def _name_for(method: str, route: Any) -> None:
    if route and (run := request_runs.request_run()):
        name = f"{method} /{str(route).lstrip('^/')}"
        run.route = lambda: name


def _flask_route(c: Call) -> Seeing:
    yield None
    _name_for(c.self.request.method, c.self.request.url_rule)


def _quart_route(c: Call) -> Seeing:
    yield None
    _name_for(c.self.request_websocket.method, c.self.request_websocket.url_rule)


def _django_route(c: Call) -> Seeing:
    if (end := (yield None)).error is None:
        _name_for(c.request.method, end.result.route)


def _wsgi_argument(name: str) -> Callable[[Call], None]:
    return lambda c: setattr(c, name, partial(wsgi.handle, getattr(c, name)))


def _gunicorn_loaded(c: Call) -> Seeing:
    """Its workers for ASGI, such as uvicorn's, load their application in the same way."""
    if (yield None).error is None and type(c.self).__name__ in _WSGI_WORKERS:
        c.self.wsgi = partial(wsgi.handle, c.self.wsgi)


class _AsgiApplication:
    def __init__(self, app: Any) -> None:
        self.app = app

    @asgi.recording
    async def __call__(self, scope: Any, receive: Any, send: Any) -> Any:
        return await self.app(scope, receive, send)


def _uvicorn_loaded(c: Call) -> Seeing:
    if (yield None).error is None:
        c.self.loaded_app = _AsgiApplication(c.self.loaded_app)


_tasks: dict[str, tuple[request_runs.RequestRun, inside]] = {}


def _task_starts(task_id: str, task: Any, **others: Any) -> None:
    if run := request_runs.begin(task.name):
        _tasks[task_id] = run, inside(run.root)
        _tasks[task_id][1].__enter__()


def _task_ends(task_id: str, retval: Any = None, state: Any = None, **others: Any) -> None:
    if task_id in _tasks:
        run, entered = _tasks.pop(task_id)
        entered.__exit__()
        error = getattr(retval, "exc", None) if state == "RETRY" else retval
        run.end(error if state != "SUCCESS" and isinstance(error, BaseException) else None)


STARLETTE = [Custom("starlette.applications:Starlette.__call__", asgi.recording)]
QUART = [
    Custom("quart.app:Quart.__call__", asgi.recording),
    Watch("quart.ctx:_BaseRequestWebsocketContext.match_request?", _quart_route),
]
LITESTAR = [Custom("litestar.app:Litestar.__call__", asgi.recording)]
FLASK = [
    Custom("flask.app:Flask.__call__", wsgi.recording),
    Watch(
        "flask.ctx:RequestContext.match_request | flask.ctx:AppContext.match_request", _flask_route
    ),
]
DJANGO = [
    Custom("django.core.handlers.wsgi:WSGIHandler.__call__", wsgi.recording),
    Custom("django.core.handlers.asgi:ASGIHandler.__call__", asgi.recording),
    Watch("django.core.handlers.base:BaseHandler.resolve_request", _django_route),
]
UVICORN = [Watch("uvicorn.config:Config.load", _uvicorn_loaded)]
HYPERCORN = [Custom("hypercorn.app_wrappers:ASGIWrapper.__call__", asgi.recording)]
GUNICORN = [Watch("gunicorn.workers.base:Worker.load_wsgi", _gunicorn_loaded)]
WAITRESS = [Watch("waitress.server:create_server", _wsgi_argument("application"))]
WSGIREF = [Watch("wsgiref.handlers:BaseHandler.run", _wsgi_argument("application"))]
CELERY = [
    Setup("celery.signals:task_prerun", lambda signal: signal.connect(_task_starts)),
    Setup("celery.signals:task_postrun", lambda signal: signal.connect(_task_ends)),
]
