"""Note where a model may have been called past the hooks, so that no run claims it was not."""

from __future__ import annotations

import os
import re
from contextvars import ContextVar
from typing import Any

from unspool.calls.callers import expected
from unspool.calls.http.gateway_link import launchers_link
from unspool.calls.outside import Active
from unspool.model.commands import program_of
from unspool.model.keys import Info
from unspool.providers.hosts import serves_models
from unspool.recorder.current import current

# None of these calls a model, or starts a program that might.
_HARMLESS = frozenset(
    """git uname file ldconfig sw_vers sysctl lscpu nvidia-smi basename cat chmod cp cut date df
    diff dirname du echo grep gunzip gzip head hostname id jq ln ls mkdir mktemp mv patch printf ps
    pwd readlink realpath rg rm rmdir sed sha256sum sleep sort stat tail tar tee touch tr true uniq
    unzip wc which whoami zip""".split()  # noqa: SIM905
)
# The host of a request that a hook has looked at, and found to be no model call.
looked_at: ContextVar[str | None] = ContextVar("unspool_looked_at", default=None)


def _note(key: str, name: str) -> None:
    if (span := current()) is not None and Active.player is None:
        span.run.add_once(key, name)


def note_host(host: str) -> None:
    _note(Info.UNSEEN_HOSTS, host)


def note_program(name: str, command: Any) -> None:
    """`name` is the first of the `command`, and a shell's line may start others after it."""
    if name not in _HARMLESS:
        _note(Info.PROGRAMS, name)
    elif isinstance(command, str | bytes):
        line = re.sub(r"'[^']*'|\"[^\"$`]*\"|\d?>&\d", "", os.fsdecode(command))
        for part in re.split(r"[|;&`\n]+|[$<>]\(", line)[1:]:
            if part.strip(' ")') and (other := program_of(part)) not in _HARMLESS:
                _note(Info.PROGRAMS, other)


def reaching(host: Any, port: Any) -> None:
    """The program looks this host up, or connects to it."""
    if isinstance(host, str | bytes) and not expected.get():
        name = os.fsdecode(host)
        address = name if port in (None, 80, 443) else f"{name}:{port}"
        is_gateway = (link := launchers_link()) and address == link.host
        if name != looked_at.get() and not is_gateway and serves_models(address):
            note_host(address)
