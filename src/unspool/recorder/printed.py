"""Keep what the program prints outside tools, as `output` notes. A replay compares them."""

from __future__ import annotations

import os
from _thread import get_ident
from weakref import WeakKeyDictionary

from unspool.model.keys import Info
from unspool.recorder.current import current
from unspool.recorder.runs import OpenRun
from unspool.recorder.spans import OpenSpan

MAX_CHARS = 1_000_000
MAX_NOTES = 5_000


class _Printed:
    """One process's part of a run. Only whole lines are written, so that no secret is split."""

    def __init__(self) -> None:
        self.chars = self.notes = 0
        self.is_full = self.has_masks = False
        # For each thread, the span in which its line began, and the pieces so far.
        self.begun: dict[int, tuple[OpenSpan, list[str]]] = {}

    def add(self, span: OpenSpan, text: str) -> None:
        self.chars += len(text)
        if self.chars > MAX_CHARS or self.notes >= MAX_NOTES:
            self.is_full = True
            self.begun.clear()
            span.run.add_info({Info.OUTPUT: "cut"})
            return
        thread = get_ident()
        first, pieces = self.begun.setdefault(thread, (span, []))
        head, newline, rest = text.rpartition("\n")
        lines = "".join(pieces) + head + newline if newline else ""
        if not lines or lines.rfind("-----BEGIN") > lines.rfind("-----END"):
            pieces.append(text)  # A private key is masked only as a whole.
            return
        self.begun.pop(thread, None)
        if rest:
            self.begun[thread] = span, [rest]
        self.notes += 1
        if "[REDACTED:" in lines and not self.has_masks:  # On disk, it looks like the secret's own.
            self.has_masks = True
            span.run.add_info({Info.PRINTED_MASKS: True})
        first.note("output", {"text": lines})


_printed: WeakKeyDictionary[OpenRun, _Printed] = WeakKeyDictionary()


def keep(text: str) -> None:
    span = current()
    if not text or span is None or not is_kept(run := span.run):
        return
    printed = _printed.get(run) or _printed.setdefault(run, _Printed())
    if not printed.is_full and runs_again(span):
        printed.add(span, text)


def is_kept(run: OpenRun) -> bool:
    """What was private in a span may be printed anywhere after it."""
    return run.settings.output and run.settings.content and not (run.has_private or run.closed)


def runs_again(span: OpenSpan) -> bool:
    """Whether a replay runs the code here, which it does not for tools and storage."""
    return not any(above.taped or above.in_storage for above in span.upwards())


def write_the_rest(run: OpenRun) -> None:
    """The lines that have no end."""
    printed = _printed.get(run)
    while printed and printed.begun:
        span, pieces = printed.begun.pop(next(iter(printed.begun)))
        if is_kept(run):
            span.note("output", {"text": "".join(pieces)})


os.register_at_fork(after_in_child=_printed.clear)
