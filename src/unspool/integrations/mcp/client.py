"""MCP client calls, in any framework or none: every one of them sends through `ClientSession`.

Tool calls are spans, and all other requests are taped reads, so a replay needs no server.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from unspool.adapter import (
    Attr,
    Call,
    Custom,
    Seen,
    Setup,
    Tool,
    Watch,
    current,
    given,
    replaying,
    report_failure,
)
from unspool.adapter.clients import expected_connections
from unspool.adapter.spans import Info, OpenSpan, shielded, start
from unspool.adapter.storage import aread
from unspool.integrations.mcp import transports

Json = dict[str, Any]
Send = Callable[[], Awaitable[Any]]

FRAMEWORK = {Attr.FRAMEWORK: "mcp"}
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
CALLBACKS = ("sampling_callback", "elicitation_callback")
# What only the releases have that discover a server, and that send custom methods.
_DISCOVERS, _CUSTOM_METHODS = "mcp:ClientSession.discover", "mcp:ClientSession.notify"
_CONNECTION = "_unspool_connection"
_SERVED: Any = object()


def _tool(c: Call) -> Seen:
    input, attrs = c.params.get("arguments") or {}, {Attr.SERVER: c.connection.name}
    return Seen(str(c.params.get("name")), input, attrs=attrs)


@Tool([], _tool, framework="mcp").around
async def _run_tool(params: Json, connection: Connection, perform: Send) -> Any:
    here = current()
    return await (connection.noting_failure(here, perform) if here else perform())


class Connection:
    """One session. `label` names its server on the tape, and `name` is what the server says."""

    def __init__(self, label: str | None = None) -> None:
        self.label = self.name = label or "in-process"
        self.calls: list[OpenSpan] = []
        # The handshake that a replay took from the tape, and owes the server if it goes live.
        self.owed: list[Send] = []
        self.live = False
        self._listed: list[Any] | None = None
        self._catching_up = anyio.Lock()

    async def exchange(self, method: str, params: Json, send: Send, parse: Any) -> Any:
        """Send a request or serve it. `parse` makes the client's result of taped JSON."""
        result = _SERVED

        async def perform() -> Any:
            nonlocal result
            self.live = True
            with expected_connections():
                await self._catch_up()
                result = await send()
            return _as_json(result)

        if method == "tools/call":
            answer = await self._call_tool(params, perform)
        elif method == "tools/list":
            answer = await self._list_tools(params, perform)
        else:
            answer = await self._read(method, params, perform)
        if method in ("initialize", "server/discover"):
            info = answer.get("serverInfo") or (answer.get("_meta") or {}).get(SERVER_INFO_KEY)
            self.name = str((info or {}).get("name") or self.name)
            if result is _SERVED and method == "initialize":
                self.owed.append(send)
        return parse(answer) if result is _SERVED else result

    async def _catch_up(self) -> None:
        if self.owed:
            async with self._catching_up:
                while self.owed:
                    await self.owed[0]()
                    del self.owed[0]

    async def _read(self, method: str, params: Json, perform: Send) -> Any:
        # What a client says of itself changes with its release, and `_meta` with every trace.
        asked = {} if method == "initialize" else {k: v for k, v in params.items() if k != "_meta"}
        return await aread(f"MCP {method}", {"server": self.label, **asked}, perform)

    async def _list_tools(self, params: Json, perform: Send) -> Any:
        """Agents ask before every turn, so a listing is shown only when it is news."""
        span = None if self._listed is not None else self._listing_span()
        try:
            answer = await self._read("tools/list", params, perform)
        except BaseException as error:
            if span:
                span.end(error=error)
            raise
        names = [tool.get("name") for tool in answer.get("tools", ())]
        if span or (names != self._listed and (span := self._listing_span())):
            span.end(names)
            if hinted := [
                tool.get("name") for tool in answer.get("tools", ()) if _only_reads(tool)
            ]:
                span.run.add_info({Info.READ_ONLY_HINTS: hinted})
        self._listed = names
        return answer

    def _listing_span(self) -> OpenSpan | None:
        return current() and start(
            "custom", "list tools", attrs=FRAMEWORK | {Attr.SERVER: self.name}
        )

    async def _call_tool(self, params: Json, perform: Send) -> Any:
        name, here = str(params.get("name")), current()
        # A framework may put a prefix before the names of a server's tools.
        theirs = here is not None and Attr.FRAMEWORK in here.attrs and here.taped
        if here and theirs and here.kind == "tool" and here.name.endswith(name):
            if Attr.SERVER not in here.attrs:
                here.update(attrs={Attr.SERVER: self.name})
            return await self.noting_failure(here, perform)
        return await _run_tool(params, self, perform)

    async def noting_failure(self, span: OpenSpan, perform: Send) -> Any:
        self.calls.append(span)
        try:
            answer = await perform()
        finally:
            self.calls.remove(span)
        with shielded("recording an MCP result"):
            if answer.get("isError"):
                text = "\n".join(part["text"] for part in answer["content"] if "text" in part)
                report_failure(span, text)
        return answer


def _only_reads(tool: Json) -> bool:
    return (tool.get("annotations") or {}).get("readOnlyHint") is True


def _connection(session: Any) -> Connection:
    if _CONNECTION not in vars(session):
        vars(session)[_CONNECTION] = Connection()
    return vars(session)[_CONNECTION]  # type: ignore[no-any-return]


def _as_json(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, mode="json", exclude_unset=True)
    return value


def _parser(result_type: Any) -> Any:
    return getattr(result_type, "validate_python", None) or result_type.model_validate


def _init(c: Call) -> None:
    connection = vars(c.self)[_CONNECTION] = Connection(transports.opened.get())
    transports.opened.set(None)
    for name in CALLBACKS:
        if (callback := given(c, name)) and not callback.__module__.startswith("mcp."):
            setattr(c, name, _within_the_call(connection, callback))


def _within_the_call(connection: Connection, callback: Any) -> Any:
    """What a server asks of the client during a tool call belongs to that call."""

    def see(_: Call) -> Seen | None:
        return Seen(span=connection.calls[-1]) if connection.calls else None

    return Watch([], see, framework="mcp").around(callback)


def _send_request(original: Any) -> Any:
    async def send_request(self: Any, request: Any, result_type: Any, *args: Any, **kw: Any) -> Any:
        def send() -> Any:
            return original(self, request, result_type, *args, **kw)

        data = request.model_dump(by_alias=True, mode="json", exclude_none=True)
        method, params, parse = data["method"], data.get("params") or {}, _parser(result_type)
        if method != "ping":
            return await _connection(self).exchange(method, params, send, parse)
        # Pings follow the clock, so they are not taped.
        with expected_connections():
            return parse({}) if replaying() else await send()

    return send_request


def _send_discover(original: Any) -> Any:
    async def send_discover(self: Any, *args: Any, **kwargs: Any) -> Any:
        connection = _connection(self)
        return await connection.exchange(
            "server/discover", {}, lambda: original(self, *args, **kwargs), dict
        )

    return send_discover


def _custom_request(original: Any) -> Any:
    async def request(self: Any, method: Any, params: Any, **options: Any) -> Any:
        def send() -> Any:
            return original(self, method, params, **options)

        def parse(answer: Json) -> Any:
            return method.result_type.model_validate(answer)

        return await _connection(self).exchange(method.name, _as_json(params) or {}, send, parse)

    return request


def _send_notification(original: Any) -> Any:
    async def send_notification(self: Any, notification: Any, *args: Any, **kwargs: Any) -> Any:
        def send() -> Any:
            return original(self, notification, *args, **kwargs)

        if (connection := _connection(self)).owed:
            return connection.owed.append(send)
        with expected_connections():
            return await send() if connection.live or not replaying() else None

    return send_notification


HOOKS = [
    Setup(transports.TRANSPORTS, transports.watch_transport, required=True),
    Watch("mcp:ClientSession.__init__", _init, required=True),
    Custom("mcp:ClientSession.send_request", _send_request, required=True),
    Custom("mcp:ClientSession.send_notification", _send_notification, required=True),
    Custom("mcp:ClientSession.send_discover", _send_discover, required=True, when=_DISCOVERS),
    Custom("mcp:ClientSession.request", _custom_request, required=True, when=_CUSTOM_METHODS),
]
