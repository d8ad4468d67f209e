"""The Claude Agent SDK. Its model calls come from a native program, which is given a gateway in
this process. Its in-process tools are Python's, and so are taped like any others.
"""

from __future__ import annotations

import os
import threading
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from unspool.calls import outside
from unspool.calls.arguments import Call, given
from unspool.calls.http.gateway_link import OFF, launchers_link
from unspool.gateway.routes import open_entrance, past_the_proxy, upstreams_in
from unspool.hooks.kinds import Watch
from unspool.hooks.seen import Seeing, Seen
from unspool.hooks.stdlib.children import part_of_the_run
from unspool.hooks.tool_hook import Tool
from unspool.model.keys import Attr
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.start import start
from unspool.settings import GATEWAY_VARIABLE

_NAME = "claude-agent-sdk"
_SESSION = "_unspool_session"
_STOP_S = 10


class _Session:
    """One run of the native program. After `init()`, it is a run of its own."""

    def __init__(self) -> None:
        here = current() or process.inherited()
        self._own = None if here else start("workflow", "claude", attrs={Attr.FRAMEWORK: _NAME})
        self.span = here or self._own

    def open(self, env: dict[str, str]) -> dict[str, str]:
        """Gives the variables that point the program at its gateway."""
        from unspool.gateway.server import Gateway

        outer = launchers_link()
        upstreams = {
            name: (outer and outer.upstream_of(url)) or url
            for name, url in upstreams_in(env).items()
            if name.startswith("ANTHROPIC_")
        }
        listener, link, urls = open_entrance(upstreams, env, "")
        self._gateway = Gateway(listener, link, env, lambda place: self.span)
        self._thread = threading.Thread(target=self._gateway.serve, name="unspool", daemon=True)
        self._thread.start()
        return urls | past_the_proxy(env)

    def close(self, error: BaseException | None = None) -> None:
        self._gateway.stop()
        self._thread.join(_STOP_S)
        if self._own:
            self._own.end(error=error)


# The tasks that call tools are started after `connect`, and so inherit this.
_session: ContextVar[_Session | None] = ContextVar("unspool_claude_session", default=None)


def _connect(c: Call) -> Seeing:
    transport = c.self
    if _SESSION in vars(transport) or os.environ.get(GATEWAY_VARIABLE) == OFF:
        return
    if (session := _Session()).span is None:
        return
    options = transport._options
    pointed = session.open({**os.environ, **options.env})
    transport._options = replace(options, env={**options.env, **pointed})
    vars(transport)[_SESSION] = session, options
    _session.set(session)
    with part_of_the_run():
        end = yield None
    if end.error:
        _end(transport, end.error)


def _close(c: Call) -> Seeing:
    yield None
    _end(c.self)


def _end(transport: Any, error: BaseException | None = None) -> None:
    if _SESSION in vars(transport):
        session, transport._options = vars(transport).pop(_SESSION)
        session.close(error)


def _tool(c: Call) -> Seeing:
    session = _session.get()
    parent = session.span if session and current() is None else None
    end = yield Seen(c.tool.name, c.arguments, parent=parent)
    if end.span and isinstance(end.result, dict) and end.result.get("is_error"):
        parts = (part for part in end.result.get("content") or () if isinstance(part, dict))
        said = " ".join(str(part.get("text", "")) for part in parts)
        outside.report_failure(end.span, "ToolError", said)


@Tool([], _tool, framework=_NAME).around
async def _handle(tool: Any, arguments: Any) -> Any:
    return await tool.handler(arguments)


def _server(c: Call) -> None:
    if tools := given(c, "tools"):
        c.tools = [replace(tool, handler=partial(_handle, tool)) for tool in tools]


_TRANSPORT = "claude_agent_sdk._internal.transport.subprocess_cli:SubprocessCLITransport"

HOOKS = [
    Watch(f"{_TRANSPORT}.connect", _connect, required=True),
    Watch(f"{_TRANSPORT}.close", _close),
    Watch("claude_agent_sdk:create_sdk_mcp_server", _server, required=True),
]
