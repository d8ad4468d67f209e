"""What a tool gives its graph besides its result: writes to the state, and custom events."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

_SEND, _RUNTIME = "__pregel_send", "__pregel_runtime"


class SideChannels:
    """`sent` is filled as the tool runs, or from the tape if it is served."""

    def __init__(self, config: dict[str, Any], arguments: dict[str, Any]) -> None:
        self.sent: list[tuple[str, Any]] = []
        self._has_run = False
        self._outlets: dict[str, Any] = {}
        configurable = config.get("configurable") or {}
        if _SEND not in configurable:
            return
        ours = {_SEND: self._noting("writes", configurable[_SEND])}
        if writer := getattr(configurable.get(_RUNTIME), "stream_writer", None):
            writer = self._noting("event", writer)
            ours[_RUNTIME] = replace(configurable[_RUNTIME], stream_writer=writer)
            for value in arguments.values():
                if type(value).__name__ == "ToolRuntime":
                    value.stream_writer = writer
        # This config is the one call's own, but its parts are shared.
        config["configurable"] = configurable | ours

    def _noting(self, channel: str, outlet: Any) -> Any:
        def send(value: Any) -> Any:
            self._has_run = True
            self.sent.append((channel, value))
            return outlet(value)

        self._outlets[channel] = outlet
        return send

    def deliver(self) -> None:
        for channel, value in () if self._has_run else self.sent:
            self._outlets[channel](value)
