"""Run the gateway beside a program, in a process of its own."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from unspool.gateway.codex import Codex
from unspool.gateway.routes import VARIABLES, open_entrance, past_the_proxy, upstreams_in
from unspool.hooks.stdlib.processes import BOOT_FOLDER
from unspool.model.keys import Info
from unspool.recorder.runs import OpenRun
from unspool.settings import GATEWAY_VARIABLE
from unspool.values.masking.dotenv import defined_in, dotenv_files

_STOP_S = 30


@contextmanager
def gateway_for(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
    run: OpenRun | None,
    *,
    announce: Callable[[str], object],
    let_reach: Callable[[socket.socket], object] | None = None,
    folder: str | None = None,
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Gives the command and the environment with which to start the program.

    `folder` is one that the program can write to.
    """
    codex, upstreams = Codex(argv, env), upstreams_in(env)
    # A variable that is set would hide the file's, and the key would then go to another host.
    unset = {name for name in VARIABLES if not env.get(name)}
    for name in sorted(unset & defined_in(dotenv_files(Path(cwd)))):
        upstreams.pop(name, None)
        announce(f"warning: {name} is in a .env file; export it, or its calls pass the gateway by")
    with tempfile.TemporaryDirectory(prefix="unspool-gateway-", dir=folder) as claims:
        listener, link, urls = open_entrance(upstreams | codex.upstreams, env, claims)
        env = {**env, GATEWAY_VARIABLE: msgspec.json.encode(link).decode()}
        with listener:
            if let_reach:
                let_reach(listener)
            if run is not None:
                run.add_info({Info.GATEWAY: True, Info.LISTENING: [str(listener.getsockname()[1])]})
            server = _start(listener, env)
        pointed = {name: url for name, url in urls.items() if name in VARIABLES}
        try:
            yield codex.command(urls), env | pointed | past_the_proxy(env)
        finally:
            _stop(server)


def _start(listener: socket.socket, env: dict[str, str]) -> subprocess.Popen[bytes]:
    paths = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if path != BOOT_FOLDER]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "unspool.child.gateway", str(listener.fileno())],
        env=env | {"PYTHONPATH": os.pathsep.join(paths)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        pass_fds=[listener.fileno()],
        start_new_session=True,  # Ctrl-C is the program's, which may go on after it.
    )


def _stop(server: subprocess.Popen[bytes]) -> None:
    try:
        server.communicate(timeout=_STOP_S)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()
