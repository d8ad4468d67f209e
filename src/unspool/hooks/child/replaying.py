"""Join the replay that this process is part of, before any of the program runs."""

from __future__ import annotations

import os
import sys

from unspool.settings import REPLAY_VARIABLE


def start_replay() -> None:
    if not (plan := os.environ.get(REPLAY_VARIABLE)):
        return
    try:
        from unspool.playback.switch import join

        join(plan)
        tighten_guard()
    except Exception as error:  # Python would report this, and then run the program live.
        sys.stderr.write(f"unspool: error: the replay cannot start: {error}\n")
        os._exit(2)


def tighten_guard() -> None:
    """Hooks that only a replay has. With no seal behind it, Python's guard needs more."""
    from unspool.hooks.stdlib import sockets
    from unspool.playback.boundary import Active
    from unspool.playback.ledger import Joined

    assert Active.player is not None
    Active.player.ledger.add_once(Joined(os.getpid()))
    if not Active.player.plan.sealed:
        sockets.audit_connections()
