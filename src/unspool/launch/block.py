"""`with unspool.replay(run):`, which replays whatever this process does inside the block."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from types import TracebackType
from typing import Any

from unspool.analysis.load import Reference
from unspool.calls.outside import Active
from unspool.hooks.activate import activate, watch_made_ids
from unspool.hooks.engine import check_can_replay
from unspool.hooks.stdlib import stdout
from unspool.launch import preflight
from unspool.launch.files.watcher import ours_in
from unspool.launch.receipt import Receipt
from unspool.launch.record import read_back
from unspool.launch.replay import Replay
from unspool.model.errors import ReplayMismatchError, UnspoolError
from unspool.model.keys import Info
from unspool.opening import open_run
from unspool.playback import old_connections, switch
from unspool.playback.copies import Copies
from unspool.playback.files import put
from unspool.playback.joining import tighten_guard
from unspool.playback.plan import Plan
from unspool.playback.player import Player
from unspool.playback.state import TapeEnded
from unspool.recorder import process
from unspool.recorder.blocks import RunBlock
from unspool.recorder.current import Fallback, current
from unspool.settings import changed


class replay:
    """Serve the block's model and tool calls from a recording. It gives the receipt.

    A changed, extra or unused call raises `ReplayMismatchError`, at the latest when the block
    ends. `start`, `set`, `on_mismatch`, `live_tools`, `allow_hosts` and `allow_writes` are the
    command's options.
    """

    def __init__(
        self,
        run: Reference = "last",
        *,
        dir: str | os.PathLike[str] | None = None,
        start: str | int | None = None,
        set: Mapping[str | int, Any] | None = None,
        on_mismatch: str = "fail",
        live_tools: bool = False,
        allow_hosts: Iterable[str] = (),
        allow_writes: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        paths = [allow_writes] if isinstance(allow_writes, str | os.PathLike) else allow_writes
        self._replay = Replay(
            open_run(run, dir=dir),
            changed(process.settings(), dir=dir),
            start=start,
            answers={k: v if isinstance(v, str) else json.dumps(v) for k, v in (set or {}).items()},
            on_mismatch=on_mismatch,
            live_tools=live_tools,
            allowed_hosts=[allow_hosts] if isinstance(allow_hosts, str) else allow_hosts,
            allowed_writes=paths,
        )

    def __enter__(self) -> Receipt:
        if Active.player is not None:
            raise UnspoolError("this process is already replaying", hint="replay one run at a time")
        replay = self._replay
        activate(replay.settings)
        watch_made_ids()
        check_can_replay()
        replay.plan.is_block = True
        preflight.check_host(replay.source, replay.tape, replay.plan)
        replay.open(os.getcwd())
        replay.receipt.guard_reason = "only `unspool replay` can seal a program"
        replay.receipt.files_reason = "only `unspool replay` can do more"
        with ExitStack() as stack:
            stack.callback(replay.close)
            _copy_on_write(replay, stack)
            variables = replay.variables([os.getcwd()])
            for words in replay.announcements(variables):
                print(f"unspool: {words}", file=sys.stderr)
            stack.enter_context(environment_with(variables))
            data = {**replay.header, Info.GROUPS: []}
            block = RunBlock(replay.source.name, replay.settings, data, apart=True)
            replay.receipt.id = stack.enter_context(whole_process_in(block)).id
            player = Player(replay.plan)
            switch.start(player)
            stack.callback(switch.stop, player)
            tighten_guard()
            old_connections.watch(player.guard)
            self._stack, self._root = stack.pop_all(), current()
        return replay.receipt

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> bool:
        ended = isinstance(error, TapeEnded)
        failure = None if ended else error
        try:
            receipt = self._replay.settle(whole=error is None)
            if receipt.mismatches and not isinstance(
                failure, ReplayMismatchError | KeyboardInterrupt
            ):
                failure = ReplayMismatchError(self._replay.mismatches[0])
            if self._root is not None:
                stdout.finish(self._root.run)
                is_block = Info.COMMAND not in self._replay.source.info
                self._replay.compare_output(read_back(self._root.run), comparable=is_block)
                self._root.run.add_info({Info.RECEIPT: receipt.to_json()})
        finally:
            self._stack.__exit__(type(failure) if failure else None, failure, trace)
        if failure is not None and failure is not error:
            raise failure from error
        return ended

    async def __aenter__(self) -> Receipt:
        return self.__enter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> bool:
        return self.__exit__(kind, error, trace)


def _copy_on_write(replay: Replay, stack: ExitStack) -> None:
    """The process cannot move to a copy, so Python is given one of each file as it writes to it."""
    plan = replay.plan
    plan.prefix = f"{plan.folder}/files"
    plan.real = tuple(map(os.path.realpath, ours_in(str(replay.settings.store), plan.cwd)))
    copies = Copies(plan.prefix, (*plan.writable, *plan.real))
    for path in put(replay.files.wanted, copies.to_write, dated=True):
        replay.files.lacks(f"{path} could not start as it was")
    stack.callback(setattr, sys, "dont_write_bytecode", sys.dont_write_bytecode)
    stack.callback(_leave_the_copies, plan)


def _leave_the_copies(plan: Plan) -> None:
    with suppress(OSError):
        if os.getcwd().startswith(plan.prefix):
            os.chdir(plan.cwd)


@contextmanager
def environment_with(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is not None:
                os.environ[name] = value
            elif os.environ.get(name) == variables[name]:
                del os.environ[name]


@contextmanager
def whole_process_in(block: RunBlock) -> Iterator[RunBlock]:
    """Threads and event loops that were there before the block join its run too."""
    process.inherited()
    with block:
        outer, Fallback.process = Fallback.process, current()
        try:
            yield block
        finally:
            Fallback.process = outer
