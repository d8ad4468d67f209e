"""`span()` and `current_run()`, and the block behind `run()`."""

from __future__ import annotations

import os
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from unspool.model.errors import UnspoolError
from unspool.model.events import SPAN_KINDS
from unspool.model.keys import Attr, Info
from unspool.recorder import process
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.runs import INSPECTOR_URL, OpenRun, new_id
from unspool.recorder.spans import UNSET, OpenSpan, root_of
from unspool.recorder.start import start
from unspool.settings import Settings
from unspool.values.exceptions import describe, status_of


class Block:
    """A context manager that works with `with` and `async with` alike."""

    __slots__ = ()

    def __enter__(self) -> Self:
        raise NotImplementedError

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.__exit__(kind, error, trace)


def checked_kind(kind: str) -> str:
    if kind not in SPAN_KINDS:
        raise UnspoolError(f"`{kind}` is no kind of span", hint=f"use {', '.join(SPAN_KINDS)}")
    return kind


class span(Block):
    """Record a block as a span. Set `.output` on it to keep its result."""

    __slots__ = ("_input", "_inside", "_kind", "_name", "_open", "output")

    def __init__(self, name: str, kind: str = "custom", input: Any = UNSET) -> None:
        self._name = name
        self._kind = checked_kind(kind)
        self._input = input
        self._open: OpenSpan | None = None
        self.output: Any = None

    @property
    def id(self) -> str | None:
        return self._open.id if self._open else None

    def __enter__(self) -> Self:
        self._open = opened = start(self._kind, self._name, self._input)
        self._input = UNSET
        if opened is not None:
            self._inside = inside(opened)
            self._inside.__enter__()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if self._open is not None:
            self._inside.__exit__()
            self._open.end(UNSET if self.output is None else self.output, error)


class RunBlock(Block):
    """One run of whatever happens inside. Within a run it is a `workflow` span."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        data: dict[str, Any],
        *,
        apart: bool = False,
        path: Path | None = None,
    ) -> None:
        self._name, self._settings, self._data = name, settings, data
        self._apart, self._path = apart, path
        self._open: OpenSpan | None = None
        self.id = new_id()

    @property
    def url(self) -> str:
        return f"{INSPECTOR_URL}/#/runs/{self.id}"

    @property
    def path(self) -> Path | None:
        return self._open.run.path if self._open else None

    def __fspath__(self) -> str:
        return os.fspath(self.path or self.id)

    def __enter__(self) -> Self:
        self._open = None
        with shielded("starting a run"):
            self._open = self._start()
        if self._open is not None:
            self.id = self._open.run.id
            self._inside = inside(self._open)
            self._inside.__enter__()
        return self

    def _start(self) -> OpenSpan | None:
        if not self._apart and (outer := current() or process.inherited()):
            outer.run.tighten(self._settings._replace(content=True))
            if meta := self._data.get(Info.META):
                outer.run.add_info({Info.META: meta})
            attrs = {Attr.GROUP: groups[0]} if (groups := self._data.get(Info.GROUPS)) else None
            return start("workflow", self._name, attrs=attrs, private=not self._settings.content)
        if self._settings.disable:
            return None
        each, data = process.State.each or {}, dict(self._data)
        data[Info.GROUPS] = [*each.get(Info.GROUPS, ()), *data.get(Info.GROUPS, ())]
        data[Info.META] = {**each.get(Info.META, {}), **(data.get(Info.META) or {})}
        header = process.header_data(self._settings, data)
        return root_of(OpenRun.create(self._name, self._settings, header, self._path))

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if self._open is None:
            return
        self._inside.__exit__()
        if self._open.id:
            return self._open.end(error=error)
        self._open.ended = True
        status, described = status_of(error) if error else "ok", None
        with shielded("describing an exception"):
            described = describe(error) if error and status == "failed" else None
        self._open.run.finish(status, described)


def current_run() -> OpenRun | None:
    """The run that this code is part of, with its `.id` and `.url`; None outside a run.

    Its `.set(name=, group=, meta=)` labels it.
    """
    here = current() or process.inherited()
    return here.run if here else None
