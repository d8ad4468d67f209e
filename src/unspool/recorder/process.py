"""How this process records: its settings, and whether a top-level call starts a run."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from unspool.model.keys import Info
from unspool.recorder.address import Address, input_pipe
from unspool.recorder.current import Fallback
from unspool.recorder.runs import OpenRun, live_runs
from unspool.recorder.spans import OpenSpan, root_of
from unspool.recorder.surroundings import surroundings
from unspool.settings import JOIN_VARIABLE, Settings, load_settings
from unspool.store.locks import is_held
from unspool.this_process import State, settings
from unspool.values.masking.masker import tool_fields
from unspool.values.masking.rules import stated_rules

__all__ = ["State", "settings"]

_KEPT = (Info.TOOLS, Info.INTEGRATIONS)


def header_data(chosen: Settings, extra: dict[str, Any]) -> dict[str, Any]:
    data = {
        Info.CWD: os.getcwd(),
        Info.PYTHON: sys.version.split()[0],
        Info.VERSIONS: State.versions,
    }
    # A replay records again, and has to mask and tape the same things.
    kept = {name: getattr(chosen, name) for name in _KEPT}
    extra = {Info.OUTPUT: chosen.output and "kept", **extra}
    kept[Info.MISSING_HOOKS] = State.missing_hooks
    extra = {**surroundings(), **{name: list(value) for name, value in kept.items()}, **extra}
    return data | stated_rules(chosen) | {name: value for name, value in extra.items() if value}


def open_run_for(name: str, asked: bool) -> OpenRun | None:
    if State.each is None and not asked:
        return None
    chosen, extra = settings(), dict(State.each or {})
    if chosen.disable:
        return None
    return OpenRun.create(extra.pop(Info.NAME, None) or name, chosen, header_data(chosen, extra))


def inherited() -> OpenSpan | None:
    """On the first call, join the run of the process that started this one, if there is one."""
    if not State.joined:
        State.joined = True
        if text := os.environ.get(JOIN_VARIABLE):
            address = Address.from_text(text)
            if input_pipe() not in (0, address.input_pipe):  # A parent with no hooks feeds it.
                address = address._replace(piped=(*address.piped, "stdin"))
            adopt(address)
    return Fallback.process


def adopt(address: Address) -> None:
    """Record this whole process as the address says."""
    State.joined = True
    if os.environ.get("UNSPOOL_DISABLE") and load_settings().disable:
        return
    State.settings = address.settings
    State.each, State.each_request = address.each, address.each_request
    State.piped = tuple(address.piped)
    Fallback.process = span_at(address)
    if address.run and Fallback.process is None:  # That run is over, and is never written again.
        State.each = address.each or {}


def span_at(address: Address) -> OpenSpan | None:
    """A stand-in for a span of another process. It holds its run until that is released."""
    tool_fields.update(address.tool_fields)
    run = next((run for run in live_runs() if run.id == address.run), None)
    if run is not None:
        run.hold()
    elif address.run and is_held(address.path):
        run = OpenRun.join(address.run, Path(address.path), address.settings, address.clock_offset)
    else:
        return None
    run.watcher, run.has_reply = address.watcher, run.has_reply or address.has_reply
    span = root_of(run, address.private)
    span.id, span.outer_lane = address.span, address.lane
    span.taped, span.live = address.taped, address.live
    return span


def address_of(span: OpenSpan | None, chosen: Settings | None = None) -> Address:
    chosen = span.run.settings if span else chosen or settings()
    chosen = chosen._replace(dir=str(chosen.store))
    if callable(function := chosen.redact_function):
        # A function that another process cannot import must not leave its content in the clear.
        name = f"{function.__module__}:{getattr(function, '__qualname__', '<')}"
        importable = "<" not in name and not name.startswith("__main__:")
        chosen = chosen._replace(
            redact_function=name if importable else None, content=chosen.content and importable
        )
    address = Address(
        chosen,
        each=State.each,
        each_request=State.each_request,
        tool_fields=tuple(tool_fields),
        piped=State.piped,
    )
    if span is None:
        return address
    return address._replace(
        run=span.run.id,
        path=str(span.run.path),
        clock_offset=span.run.clock_offset,
        span=span.id,
        private=span.private,
        lane=lane_of(span),
        taped=any(above.taped for above in span.upwards()),
        live=any(above.live for above in span.upwards()),
        watcher=span.run.watcher,
        has_reply=span.run.has_reply,
    )


def lane_of(span: OpenSpan | None) -> tuple[str, ...]:
    """The names of the agents and graph nodes at and above a span, outermost first."""
    names: list[str] = []
    while span is not None:
        if span.kind == "run":
            return (*span.outer_lane, *reversed(names))
        if span.kind in ("agent", "step"):
            names.append(span.name)
        span = span.parent
    return tuple(reversed(names))
