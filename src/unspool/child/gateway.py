"""The launcher's gateway, in a process that joins the run. It records until its stdin ends."""

from __future__ import annotations

import os
import re
import socket
import sys
import threading
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path

from unspool.calls.http.gateway_link import Link, launchers_link, place_in
from unspool.calls.outside import Active
from unspool.gateway.node.server import serving_node
from unspool.gateway.server import Gateway
from unspool.providers import wire_for
from unspool.recorder import process, runs
from unspool.recorder.spans import OpenSpan, root_of
from unspool.settings import REPLAY_VARIABLE


@cache
def _parent_at(text: str) -> OpenSpan | None:
    root, place = process.inherited(), place_in(text)
    if root is None or place is None:
        return root
    span = root_of(root.run)
    span.id, span.private, span.outer_lane = place
    return span


def _join_the_replay(plan: str) -> None:
    from unspool.hooks import engine, registry
    from unspool.playback import switch

    switch.join(plan)
    assert Active.player is not None
    # It makes a served tool's changes again, and those belong in the program's copies.
    for integration in (*registry.FILES, *registry.COPIES) * bool(Active.player.plan.prefix):
        engine.watch(integration)


def _let_the_launcher_go() -> None:
    for run in runs.live_runs():
        run.release()
    with suppress(OSError):  # It may have been killed.
        os.write(1, b"+")
    for descriptor in (1, 2):  # Whoever reads these would wait for this process too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _is_still_used(link: Link) -> bool:
    """Whether a process that was left in the background has its endpoint here. Linux can tell."""
    pointed = re.compile(b'="?' + re.escape(f"{link.base}/".encode()))
    for path in (*Path("/proc").glob("[0-9]*/environ"), *Path("/proc").glob("[0-9]*/cmdline")):
        with suppress(OSError):
            if pointed.search(path.read_bytes()):
                return True
    return False


def main() -> None:
    if plan := os.environ.get(REPLAY_VARIABLE):
        _join_the_replay(plan)
    link = launchers_link()
    assert link is not None
    process.inherited()
    wire_for("/")  # Loads them all, so that no call waits for that.
    listener, *of_node = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    gateway = Gateway(listener, link, os.environ, _parent_at)

    def stop_with_stdin() -> None:
        os.read(0, 1)
        gateway.stop()

    threading.Thread(target=stop_with_stdin, daemon=True).start()
    gateway.serve(
        beside=serving_node(*of_node) if of_node else nullcontext(),
        is_used=lambda: not plan and _is_still_used(link),
        on_recorded=_let_the_launcher_go,
    )


if __name__ == "__main__":
    main()
