"""The run of one request or task that a service handles. It is stored only if it makes a call."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from unspool.model.keys import Info
from unspool.model.tags import mask_of
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import OpenSpan, root_of
from unspool.values.exceptions import describe, status_of
from unspool.values.masking.environment import is_secret_variable

_CALLS = ("model", "tool", "retrieval")
_MAX_HELD_BYTES = 16 * 2**20
# As in `{token}`, `<str:token>` and `(?P<token>…)`.
_PARAMETER = re.compile(r"(?<=[{<:])\w+")
_SERVER_ERRORS = range(500, 600)


class _Held(bytearray):
    """Stands in for the file's writer."""

    write, close = bytearray.extend, bytearray.clear


class RequestRun(OpenRun):
    """Its lines wait in memory until the first call, so a health check leaves nothing.

    `route()` gives its name, once the framework has matched the request to a route.
    """

    route: Callable[[], str | None] = staticmethod(lambda: None)
    root: OpenSpan
    request: tuple[str, str] | None = None  # Its method and path.
    http_status = 0

    def _open(self, header: bytes | None) -> None:
        self._writer = _Held(header or b"")  # type: ignore[assignment]

    def emit(self, line: dict[str, Any], private: bool = False, describe: bool = False) -> None:
        if isinstance(held := self._writer, _Held):
            is_call = line["type"] in ("start", "update") and line.get("kind") in _CALLS
            if is_call or len(held) > _MAX_HELD_BYTES:
                self._store()
        super().emit(line, private, describe)

    def _store(self) -> None:
        with self._lock:
            if not isinstance(held := self._writer, _Held):
                return
            self._writer = None
            super()._open(bytes(held))
        self._describe()

    def _describe(self) -> None:
        """Only the route shows which part of a path is a secret, so the header has no path."""
        with shielded("naming a request"):
            if self.request:
                (method, path), route = self.request, self.route()
                self.add_info({Info.REQUEST: {"method": method, "path": _masked(path, route)}})
                if not self.named:
                    self.set(name=route or f"{method} {path}")

    def end(self, error: BaseException | None = None) -> None:
        if self.root.ended:
            return
        self.root.ended = True
        status, described = status_of(error) if error else "ok", None
        if self.request and self.http_status:
            self.add_info({Info.REQUEST: {"status": self.http_status}})
        with shielded("describing an exception"):
            if error and status == "failed":
                described = describe(error)
            elif self.http_status in _SERVER_ERRORS:  # The framework has caught the exception.
                message = f"the service answered {self.http_status}"
                status, described = "failed", {"type": "HTTPError", "message": message}
        self.finish(status, described)


def _masked(path: str, route: str | None) -> str:
    template = route.partition(" ")[2] if route else ""
    slots, parts = template.split("/"), path.split("/")
    secret = [any(map(is_secret_variable, _PARAMETER.findall(slot))) for slot in slots]
    if any(secret) and len(slots) != len(parts):
        return template
    return "/".join(
        mask_of("secret") if hide else part
        for part, hide in zip_longest(parts, secret[: len(parts)])
    )


def begin(name: str) -> RequestRun | None:
    """None if this code is in a run already, as when one application passes on to another."""
    with shielded("starting a run"):
        chosen, extra = process.settings(), dict(process.State.each or {})
        if chosen.disable or current() is not None or process.inherited() is not None:
            return None
        given = extra.pop(Info.NAME, None)
        run = RequestRun.create(given or name, chosen, process.header_data(chosen, extra))
        run.root, run.named = root_of(run), bool(given)
        return run
    return None


def begin_request(method: Any, path: Any) -> RequestRun | None:
    """The query is not kept, since it may hold a token."""
    if run := begin(str(method)):
        run.request = str(method), str(path)
    return run


def request_run() -> RequestRun | None:
    here = current()
    return here.run if here is not None and isinstance(here.run, RequestRun) else None
