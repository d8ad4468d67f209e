"""The Claude Agent SDK. Its model calls come from a native program, which is given a gateway in
this process. Its in-process tools are Python's, and so are taped like any others.
"""

from __future__ import annotations

import os
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from unspool.adapter import Attr, Call, Seeing, Seen, Tool, Watch, current, given, report_failure
from unspool.adapter.programs import OwnGateway, gateway_is_off, part_of_the_run
from unspool.adapter.spans import enclosing_span, start

_NAME = "claude-agent-sdk"
_SESSION = "_unspool_session"


class _Session:
    """One run of the native program. After `init()`, it is a run of its own."""

    def __init__(self) -> None:
        here = enclosing_span()
        self._own = None if here else start("workflow", "claude", attrs={Attr.FRAMEWORK: _NAME})
        self.span = here or self._own

    def open(self, env: dict[str, str]) -> dict[str, str]:
        """Gives the variables that point the program at its gateway."""
        assert self.span is not None
        self._gateway = OwnGateway(self.span, env, "ANTHROPIC_")
        return self._gateway.variables

    def close(self, error: BaseException | None = None) -> None:
        self._gateway.stop()
        if self._own:
            self._own.end(error=error)


# The tasks that call tools are started after `connect`, and so inherit this.
_session: ContextVar[_Session | None] = ContextVar("unspool_claude_session", default=None)


def _connect(c: Call) -> Seeing:
    transport = c.self
    if _SESSION in vars(transport) or gateway_is_off():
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
    if isinstance(end.result, dict) and end.result.get("is_error"):
        parts = (part for part in end.result.get("content") or () if isinstance(part, dict))
        said = " ".join(str(part.get("text", "")) for part in parts)
        report_failure(end.span, said)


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
