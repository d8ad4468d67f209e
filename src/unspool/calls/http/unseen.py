"""Note where a model may have been called past the hooks, so that no run claims it was not."""

from __future__ import annotations

import os
from contextvars import ContextVar
from typing import Any

from unspool.calls.callers import expected
from unspool.calls.http.gateway_link import launchers_link
from unspool.calls.outside import Active
from unspool.providers.hosts import serves_models
from unspool.recorder.current import current

_MAX_NOTED = 50
# Libraries start these to learn about the machine, and none of them calls a model.
_HARMLESS = {"git", "uname", "file", "ldconfig", "sw_vers", "sysctl", "lscpu", "nvidia-smi", "ver"}
# The host of a request that a hook has looked at, and found to be no model call.
looked_at: ContextVar[str | None] = ContextVar("unspool_looked_at", default=None)


def _note(field: str, name: str) -> None:
    if (span := current()) is None or Active.player is not None:
        return
    noted = span.run.noted
    if (field, name) not in noted and len(noted) < _MAX_NOTED:
        noted.add((field, name))
        span.run.add_info({field: [name]})


def note_host(host: str) -> None:
    _note("unseen_hosts", host)


def note_program(name: str) -> None:
    if name not in _HARMLESS:
        _note("programs", name)


def reaching(host: Any, port: Any) -> None:
    """The program looks this host up, or connects to it."""
    if isinstance(host, str | bytes) and not expected.get():
        name = os.fsdecode(host)
        address = name if port in (None, 80, 443) else f"{name}:{port}"
        is_gateway = (link := launchers_link()) and address == link.host
        if name != looked_at.get() and not is_gateway and serves_models(address):
            note_host(address)
