"""Replay a command: start it under the seal, wait for it, and give the receipt.

Any thread may call this, and several at once.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from subprocess import Popen
from typing import Any

from unspool.analysis.load import Follower
from unspool.launch import program, record
from unspool.launch.gateway.outside_tools import has_gateway_calls, tools_outside
from unspool.launch.gateway.serving import gateway_for
from unspool.launch.receipt import Receipt
from unspool.launch.replay import Replay
from unspool.launch.seal.kernel import NoSealError
from unspool.launch.seal.seal import Seal
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line
from unspool.playback.ledger import AnswerSet, Ended, Forked, Mismatch, RanLive, Refused
from unspool.recorder.runs import OpenRun
from unspool.store.records import Records

ENDED_OTHERWISE = "the program ended with"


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
    replay.open()
    try:
        with ExitStack() as stack:
            seal = _sealed(replay, stack)
            variables = replay.variables(cwd)
            for words in replay.announcements(variables):
                announce(words)
            run = _open_run(replay, argv, cwd)
            command, env = argv, record.environment_for(run, os.environ | variables)
            if replay.source.info.get("gateway"):
                reach = replay.let_reach
                gateway = gateway_for(argv, env, cwd, run, announce=announce, let_reach=reach)
                command, env = stack.enter_context(gateway)
            code = program.run_child(
                command,
                env,
                cwd=cwd,
                streams=streams,
                within=seal.within if seal else None,
                wait=(lambda child: wait(child, run)) if wait else None,
                meanwhile=partial(record.finish_opening, run, argv, cwd),
            )
        records = record.read_back(run)
        _note_outside_tools(replay, run)
        ending = _other_ending(replay, records, code, whole_program)
    finally:
        receipt = replay.close(whole=True)
    if ending and receipt.status != "forked":
        # A crash explains the calls that were then left out, and a blocked connection the crash.
        blocked = sum(words.startswith("blocked") for words in receipt.mismatches)
        receipt.mismatches.insert(blocked if code else len(receipt.mismatches), ending)
        receipt.status = "diverged"
    if code and receipt.status == "forked" and not replay.ledger.has(Ended):
        receipt.notes.append(f"the program ended with exit status {code}")
    replay.compare_output(records, comparable=whole_program and "command" in replay.source.info)
    _finish_run(replay, run, code)
    if refusals := replay.ledger.of(Refused):
        raise UnspoolError(refusals[0].message, hint=refusals[0].hint)
    return receipt


def _sealed(replay: Replay, stack: ExitStack) -> Seal | None:
    try:
        seal = Seal(replay.plan)
    except NoSealError as error:
        replay.receipt.guard_reason = str(error)
        return None
    stack.callback(seal.close)
    replay.plan.sealed, replay.receipt.guard = True, "sealed"
    return seal


def _open_run(replay: Replay, argv: list[str], cwd: str) -> OpenRun:
    data = {"meta": replay.source.meta, **replay.header}
    run = record.open_run(replay.source.name, argv, cwd, replay.settings, data)
    if not run.stored:
        raise UnspoolError("a replay is a run too, and needs a store", hint="give --dir")
    replay.receipt.id = run.id
    return run


def _note_outside_tools(replay: Replay, run: OpenRun) -> None:
    if has_gateway_calls(replay.source):
        for name in tools_outside(Follower(run.path, {}).refresh()):
            replay.ledger.add(RanLive(f"tool {one_line(name, 60)}, outside Python"))


def _finish_run(replay: Replay, run: OpenRun, code: int) -> None:
    receipt = replay.receipt
    run.add_info({"receipt": receipt.to_json()})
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
    if replay.ledger.has(Forked, AnswerSet, Ended, Mismatch) or replay.tape.interrupted:
        return None
    recorded = source.exit_code if whole_program else None
    expected = int(source.status == "failed") if recorded is None else recorded
    if code != expected:
        ending = f"exit status {code}" if code >= 0 else f"signal {-code}"
        return f"{ENDED_OTHERWISE} {ending}; in the recording it was {expected}"
    before, now = (r.info.get("crash", {}).get("type") for r in (replay.tape.records, records))
    if code and before and now != before:
        return f"{ENDED_OTHERWISE} {now or 'no exception'}; in the recording it was {before}"
    return None
