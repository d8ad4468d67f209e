"""Turns for an agent whose framework has no function that is one."""

from __future__ import annotations

from typing import Any

from unspool.model.keys import Attr
from unspool.recorder.spans import OpenSpan
from unspool.recorder.start import start

_OF_ITS_OWN = ("agent", "workflow", "step")


class Turns:
    """Each model call of the agent begins a turn, which holds what follows until the next."""

    def __init__(self, agent: OpenSpan) -> None:
        self._agent, self._count = agent, 0
        self._turn: OpenSpan | None = None
        agent.place = self._place

    def _place(self, kind: str) -> OpenSpan:
        if kind == "model" or kind in _OF_ITS_OWN:
            self.end()
        if kind == "model":
            self._count += 1
            attrs = {Attr.FRAMEWORK: self._agent.attrs.get(Attr.FRAMEWORK)}
            self._turn = start("step", f"turn {self._count}", attrs=attrs, parent=self._agent)
        return self._turn or self._agent

    def end(
        self, error: BaseException | dict[str, Any] | None = None, status: str | None = None
    ) -> None:
        turn, self._turn = self._turn, None
        if turn is not None:
            turn.end(error=error, status=status)
