"""The launcher's gateway, in a process that joins the run. It ends when its stdin does."""

from __future__ import annotations

import os
import socket
import sys
import threading
from functools import cache

from unspool.calls.http.gateway_link import launchers_link, place_in
from unspool.gateway.server import Gateway
from unspool.playback import switch
from unspool.providers import wire_for
from unspool.recorder import process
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


def main() -> None:
    if plan := os.environ.get(REPLAY_VARIABLE):
        switch.join(plan)
    link = launchers_link()
    assert link is not None
    process.inherited()
    wire_for("/")  # Loads them all, so that no call waits for that.
    gateway = Gateway(socket.socket(fileno=int(sys.argv[1])), link, os.environ, _parent_at)

    def stop_with_stdin() -> None:
        os.read(0, 1)
        gateway.stop()

    threading.Thread(target=stop_with_stdin, daemon=True).start()
    gateway.serve()


if __name__ == "__main__":
    main()
