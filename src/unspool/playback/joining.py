"""Join the replay that this process is part of, before any of the program runs."""

from __future__ import annotations

import os
import sys

from unspool.calls.outside import Active
from unspool.hooks import engine, registry
from unspool.hooks.stdlib import copied_files, sockets
from unspool.playback.ledger import Joined
from unspool.playback.switch import join


def start(plan: str) -> None:
    join(plan)
    tighten_guard()


def tighten_guard() -> None:
    """Hooks that only a replay has. With no kernel behind it, Python's guard needs more."""
    assert Active.player is not None
    plan = Active.player.plan
    Active.player.ledger.add_once(Joined(os.getpid()))
    for integration in (*registry.STANDARD, *registry.FILES, *registry.COPIES * bool(plan.prefix)):
        engine.watch(integration)
    if plan.checkouts:
        _import_from(*plan.checkouts)
    if not plan.sealed:
        sockets.audit_connections()
    if plan.files == "python":
        sys.dont_write_bytecode = True
        copied_files.audit_writes()


def _import_from(recorded: str, own: str) -> None:
    """An editable install names the other checkout's folders."""
    for at, path in enumerate(sys.path):
        moved = own + path[len(recorded) :]
        if (
            f"{path}/".startswith(f"{recorded}/")
            and "-packages" not in path
            and os.path.isdir(moved)
        ):
            sys.path[at] = moved
