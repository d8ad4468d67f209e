"""`unspool run --inputs`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from unspool.cli.options import say
from unspool.launch import program
from unspool.launch.inputs import commands_from
from unspool.model.text import plural

_LABEL = "batch"
RecordOne = Callable[[list[str], dict[str, str]], tuple[int, str]]


def run_each_row(
    file: str, template: list[str], record: RecordOne, keeps_content: bool, dir_: str | None
) -> int:
    """One after the other, as they share the user's real files. Gives the exit status."""
    rows, batch = commands_from(Path(file), template), f"b{os.urandom(4).hex()}"
    if not keeps_content:
        say("unspool: no content is kept, so the columns do not become labels")
    name = f"unspool_{_LABEL}" if any(_LABEL in labels for _, labels in rows) else _LABEL
    codes = []
    with program.noting_signals() as stops:
        for argv, labels in rows:
            code, words = record(argv, (labels if keeps_content else {}) | {name: batch})
            codes.append(code)
            say(f"unspool: [{len(codes)}/{len(rows)}] {words}")
            if stops:
                break
    failed = sum(map(bool, codes))
    parts = [f"recorded {plural(len(codes), 'run')}", f"{failed} failed" * bool(failed)]
    parts += [f"stopped with {len(rows) - len(codes):,} to go"] * bool(stops)
    query, where = f"{name}={batch}", f" --dir {shlex.quote(dir_)}" if dir_ else ""
    say(f"unspool: {', '.join(filter(None, parts))}")
    say(f"  unspool ls {query}{where} · unspool keep --where {query} --suite NAME{where}")
    return -stops[0] if stops else int(bool(failed))
