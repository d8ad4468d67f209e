"""For a framework that tells of its work by callbacks, so that no one call can hold a span."""

from __future__ import annotations

from unspool.calls.traced import name_of
from unspool.calls.wrap import Visit, wrap
from unspool.hooks.activate import activate as turn_on
from unspool.hooks.activate import show_console
from unspool.hooks.turns import Turns
from unspool.model.interrupts import ignored
from unspool.model.keys import Info
from unspool.recorder import process
from unspool.recorder.current import activate as make_current
from unspool.recorder.current import add_locator, current, inside
from unspool.recorder.faults import failed_while, shielded
from unspool.recorder.request_runs import request_run
from unspool.recorder.spans import UNSET, OpenSpan
from unspool.recorder.start import start
from unspool.values.exceptions import hide_text_of

__all__ = [
    "UNSET",
    "Info",
    "OpenSpan",
    "Turns",
    "Visit",
    "add_locator",
    "enclosing_span",
    "failed_while",
    "hide_text_of",
    "ignored",
    "inside",
    "make_current",
    "name_of",
    "request_run",
    "shielded",
    "show_console",
    "start",
    "turn_on",
    "wrap",
]


def enclosing_span() -> OpenSpan | None:
    """Like `current`, but it joins the run of a parent process if that is still to do."""
    return current() or process.inherited()
