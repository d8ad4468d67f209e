"""For a web framework, its server or a task queue: a run for each request or task."""

from unspool.hooks.inbound import asgi, wsgi
from unspool.recorder import request_runs

__all__ = ["asgi", "request_runs", "wsgi"]
