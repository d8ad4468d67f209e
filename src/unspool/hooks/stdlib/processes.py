"""Carry the current span into child processes and process pools."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import Any

from unspool.calls.http.gateway_link import placed
from unspool.hooks.hook import Custom
from unspool.hooks.stdlib import children
from unspool.recorder import process
from unspool.recorder.address import Address, input_pipe
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.settings import JOIN_VARIABLE
from unspool.this_process import State

BOOT_FOLDER = os.path.normpath(os.path.join(__file__, *[os.pardir] * 3, "child", "boot"))


def child_environment(base: Mapping[str, str], address: Address) -> dict[str, str]:
    """`base`, with what makes any Python program record at this address."""
    paths = [path for path in base.get("PYTHONPATH", "").split(os.pathsep) if path]
    return {
        **base,
        "PYTHONPATH": os.pathsep.join(paths if BOOT_FOLDER in paths else [BOOT_FOLDER, *paths]),
        JOIN_VARIABLE: address._replace(input_pipe=input_pipe()).to_text(),
    }


def pass_the_run(
    options: dict[str, Any], given: Mapping[str, Any], *, hides_output: bool
) -> tuple[str, ...]:
    """Put the current span into the `options` of `Popen`, which the program has `given`.

    Gives the standard streams that are not the whole program's in that child.
    """
    piped = State.piped
    with shielded("passing the run to a child process"):
        env, span = options.get("env"), current()
        piped = (*piped, *_piped(given), *["stdout"] * hides_output)
        # An environment that the program made from scratch stays as it made it.
        if span and (env is None or JOIN_VARIABLE in env):
            base = os.environ if env is None else env
            address = process.address_of(span)._replace(piped=piped)
            options["env"] = child_environment(base, address) | placed(base, address)
    return piped


def _piped(options: Mapping[str, Any]) -> list[str]:
    """The streams that a child does not share with this process."""
    shared = {"stdin": (None, 0, sys.stdin), "stdout": (None, 1, sys.stdout)}
    return [name for name, ours in shared.items() if options.get(name) not in ours]


class _Adoption:
    """Unpickling this in a spawned process makes that process record at the address."""

    def __init__(self, address: Address) -> None:
        self._address = address

    def __reduce__(self) -> tuple[Any, ...]:
        return adopt, (self._address,)


def adopt(address: Address) -> None:
    from unspool.calls.outside import start_replay
    from unspool.hooks.activate import activate

    start_replay()
    with shielded("joining the parent's run"):
        process.adopt(address)
        activate()


def _start(original: Any) -> Any:
    def start(self: Any, *args: Any, **kwargs: Any) -> Any:
        with shielded("passing the run to a child process"):
            if (span := current()) is not None or process.State.each is not None:
                self._unspool = _Adoption(process.address_of(span))
        children.note_own()
        return original(self, *args, **kwargs)

    return start


class _Carried:
    """A pool's task, with the span that submitted it."""

    def __init__(self, function: Any, address: Address) -> None:
        self._function, self._address = function, address

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from unspool.hooks.activate import activate

        span = None
        with shielded("joining the parent's run"):
            span = process.span_at(self._address)
            activate(span.run.settings if span else None)
        try:
            with inside(span):
                return self._function(*args, **kwargs)
        finally:
            if span is not None:
                span.run.release()


def _submit(original: Any) -> Any:
    def submit(self: Any, *args: Any, **kwargs: Any) -> Any:
        with shielded("passing the run to a pool"):
            if span := current():
                address = process.address_of(span)
                if args:
                    args = (_Carried(args[0], address), *args[1:])
                else:
                    kwargs["func"] = _Carried(kwargs["func"], address)
        return original(self, *args, **kwargs)

    return submit


PROCESS = [Custom("multiprocessing.process:BaseProcess.start", _start)]
POOL = [Custom("multiprocessing.pool:Pool.apply_async,_map_async,imap,imap_unordered", _submit)]
EXECUTOR = [Custom("concurrent.futures.process:ProcessPoolExecutor.submit", _submit)]
