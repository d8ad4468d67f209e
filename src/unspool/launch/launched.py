"""Replay a command: start it under the seal, wait for it, and give the receipt.

Any thread may call this, and several at once.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from subprocess import Popen
from typing import Any

from unspool.analysis.load import Follower
from unspool.gateway.beside import gateway_for
from unspool.gateway.choice import Choice, choice_for
from unspool.launch import preflight, program, record
from unspool.launch.checkout import script_of
from unspool.launch.files.watcher import Watcher
from unspool.launch.receipt import Receipt
from unspool.launch.replay import Replay
from unspool.launch.scratch.allowed import last_change, made_for_now
from unspool.launch.scratch.world import World
from unspool.launch.seal.kernel import NoSealError
from unspool.launch.seal.seal import Seal
from unspool.launch.untaped_tools import has_gateway_calls, tools_that_ran
from unspool.model.errors import UnspoolError
from unspool.model.files import is_within
from unspool.model.keys import Info, had_preload
from unspool.model.text import one_line
from unspool.playback.ledger import (
    AnswerSet,
    Diverged,
    Ended,
    Forked,
    Listening,
    RanAgain,
    RanLive,
    Refused,
)
from unspool.recorder.runs import OpenRun
from unspool.store.artifacts import artifact_folder
from unspool.store.records import Records


def replay_command(
    replay: Replay,
    argv: list[str],
    cwd: str,
    *,
    whole_program: bool = True,
    announce: Callable[[str], object] = lambda words: None,
    streams: Mapping[str, Any] | None = None,
    wait: Callable[[Popen[Any], OpenRun], int] | None = None,
) -> Receipt:
    """`whole_program` is false where `argv` calls only one agent of the recorded program.

    `streams` are `stdin`, `stdout` and `stderr` as `subprocess` takes them; by default ours.
    """
    replay.open(cwd, argv)
    try:
        with ExitStack() as stack:
            seal = _sealed(replay, stack)
            run = _open_run(replay, argv, cwd)
            world = _world_for(replay, run, stack)
            variables = replay.variables([cwd, os.path.dirname(os.path.join(cwd, script_of(argv)))])
            for words in replay.announcements(variables):
                announce(words)
            variables[record.HASH_SEED] = record.hash_seed_for(
                run, replay.source.info.get(Info.HASH_SEED)
            )
            command, env = argv, record.environment_for(run, os.environ | variables)
            if choice := _gateway_as_recorded(replay.source.info, argv, env):
                gateway = gateway_for(
                    *(choice, argv, env, cwd, run),
                    folder=replay.plan.folder,
                    announce=announce,
                    let_reach=replay.let_reach,
                    enter=world.enter,
                    recorded=replay.source.info,
                )
                command, env = stack.enter_context(gateway)
            command, env, folder = world.for_program(command, env)
            code = program.run_child(
                command,
                env,
                cwd=folder,
                streams=streams,
                within=seal.within if seal else None,
                enter=world.enter,
                wait=(lambda child: wait(child, run)) if wait else None,
                meanwhile=partial(record.finish_opening, run, argv, cwd),
            )
        records = record.read_back(run)
        _note_outside_tools(replay, run)
        replay.receipt.count_files(records)
        ending = _other_ending(replay, records, code, whole_program)
        receipt = replay.settle(whole=True)
    finally:
        replay.close()
    if ending and receipt.status != "forked":
        replay.add_ending(ending, crashed=bool(code))
    if code and receipt.status == "forked" and not replay.ledger.has(Ended):
        receipt.notes.append(f"the program ended with exit status {code}")
    replay.compare_output(records, comparable=whole_program and Info.COMMAND in replay.source.info)
    _finish_run(replay, run, code)
    if refusals := replay.ledger.of(Refused):
        raise UnspoolError(refusals[0].message, hint=refusals[0].hint)
    return receipt


def _gateway_as_recorded(
    info: dict[str, Any], argv: list[str], env: Mapping[str, str]
) -> Choice | None:
    if not (mode := info.get(Info.GATEWAY)):
        return None
    # The command may be another than the recorded one, and still start Node.
    choice = choice_for(argv, env, forced=mode is True) or Choice()
    # Spans that the recording lacks would put each call in another place.
    if mode is True and not had_preload(info):
        return choice._replace(preloads=False, is_node=False)
    return choice


def _sealed(replay: Replay, stack: ExitStack) -> Seal | None:
    try:
        seal = Seal(replay.plan)
    except NoSealError as error:
        replay.receipt.guard_reason = str(error)
        return None
    stack.callback(seal.close)
    replay.plan.sealed, replay.receipt.guard = True, "sealed"
    return seal


def _world_for(replay: Replay, run: OpenRun, stack: ExitStack) -> World:
    """Its changes to files are kept with the replay's own run."""
    plan, source = replay.plan, replay.source
    artifacts = artifact_folder(run.settings.store, run.id)
    artifacts.parent.mkdir(mode=0o700, exist_ok=True)
    uses_gateway = source.info.get(Info.GATEWAY) or has_gateway_calls(source)
    sockets = (host for host in plan.allowed_hosts if "/" in host and os.path.exists(host))
    try:
        stack.enter_context(made_for_now(str(artifacts), is_folder=True))
        stack.enter_context(allowed_writes(replay))
        world = World(
            plan,
            stack,
            start=replay.files.wanted,
            changed=replay.files.changed,
            real=[os.path.realpath(path) for path in (str(run.path), str(artifacts), *sockets)],
            since=source.started,
            is_python=Info.PYTHON in source.info and not uses_gateway,
        )
        preflight.check_host(source, replay.tape, plan)
    except BaseException:  # Nothing has run, so there is no run.
        run.release()
        run.path.unlink()
        raise
    replay.receipt.files, replay.receipt.files_reason = plan.files, world.reason
    for path in world.failed:
        replay.files.lacks(f"{path} could not start as it was")
    stack.callback(Watcher(run, plan.cwd, plan.folder, world.view, replay.files.compare).close)
    replay.ledger.add(Listening(0, run.watcher))
    return world


@contextmanager
def allowed_writes(replay: Replay) -> Iterator[None]:
    """The receipt learns which of the allowed paths were written to."""
    plan, store = replay.plan, str(replay.settings.store)
    above = {os.path.dirname(path) for path in replay.files.changed}
    with ExitStack() as stack:
        for given, path in zip(replay.settings.allow_writes, plan.writable, strict=True):
            is_folder = given.endswith("/") or any(is_within(each, path) for each in above)
            stack.enter_context(made_for_now(path, is_folder=is_folder))
        before = {path: last_change(path, [store, plan.folder]) for path in plan.writable}
        yield
        changed = (p for p, time in before.items() if last_change(p, [store, plan.folder]) != time)
        replay.receipt.written = list(changed)


def _open_run(replay: Replay, argv: list[str], cwd: str) -> OpenRun:
    data = {Info.META: replay.source.meta, **replay.header}
    run = record.open_run(replay.source.name, argv, cwd, replay.settings, data)
    if not run.stored:
        raise UnspoolError("a replay is a run too, and needs a store", hint="give --dir")
    replay.receipt.id = run.id
    return run


def _note_outside_tools(replay: Replay, run: OpenRun) -> None:
    if has_gateway_calls(replay.source):
        for name in tools_that_ran(Follower(run.path, {}).refresh()):
            words = f"tool {one_line(name, 60)}, outside Python"
            is_live = replay.plan.runs_live(name)
            replay.ledger.add(RanLive(words) if is_live else RanAgain(words))


def _finish_run(replay: Replay, run: OpenRun, code: int) -> None:
    receipt = replay.receipt
    run.add_info({Info.RECEIPT: receipt.to_json()})
    status, data = program.ending_of(code)
    if receipt.mismatches:
        error = {"type": "ReplayMismatchError", "message": receipt.mismatches[0]}
        run.finish("failed", error, data)
    else:
        run.finish("interrupted" if replay.ledger.has(Ended) else status, data=data)


def _other_ending(replay: Replay, records: Records, code: int, whole_program: bool) -> str | None:
    """How the program ended, if that is not how it ended in the recording."""
    source = replay.source
    replay.ledger.refresh()
    if replay.ledger.has(Forked, AnswerSet, Ended, Diverged) or replay.tape.interrupted:
        return None
    recorded = source.exit_code if whole_program else None
    expected = int(source.status == "failed") if recorded is None else recorded
    if code != expected:
        ending = f"exit status {code}" if code >= 0 else f"signal {-code}"
        return f"the program ended with {ending}; in the recording it was {expected}"
    before, now = (r.info.get(Info.CRASH, {}).get("type") for r in (replay.tape.records, records))
    if code and before and now != before:
        return f"the program ended with {now or 'no exception'}; in the recording it was {before}"
    return None
