"""`unspool run --inputs`."""

from __future__ import annotations

import os
import shlex
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, NamedTuple

from unspool.cli.options import say
from unspool.cli.run_gateway import with_gateway
from unspool.cli.run_summary import in_words
from unspool.launch import program, record
from unspool.launch.inputs import commands_from
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.model.text import plural
from unspool.settings import Settings

_LABEL = "batch"


class Rows(NamedTuple):
    """What the runs of all rows share."""

    name: str
    settings: Settings
    header: dict[str, Any]
    gateway: bool | None

    def record_each(self, file: str, template: list[str], dir_: str | None) -> int:
        """One after the other, as they share the user's real files. Gives the exit status."""
        rows, batch = commands_from(Path(file), template), f"b{os.urandom(4).hex()}"
        if not self.settings.content:
            say("unspool: no content is kept, so the columns do not become labels")
        name = f"unspool_{_LABEL}" if any(_LABEL in labels for _, labels in rows) else _LABEL
        codes = []
        with program.noting_signals() as stops:
            for argv, labels in rows:
                code, words = self._record(
                    argv, (labels if self.settings.content else {}) | {name: batch}
                )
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

    def _record(self, argv: list[str], labels: dict[str, str]) -> tuple[int, str]:
        """Gives the exit status, and the run in a few words."""
        cwd, header = os.getcwd(), self.header | {Info.META: labels | self.header[Info.META]}
        run = record.open_run(self.name, argv, cwd, self.settings, header)
        if not run.stored:
            raise UnspoolError("--inputs needs a store for its runs", hint="give --dir")
        opening = partial(record.finish_opening, run, argv, cwd)
        with (
            record.whole_program(run, cwd) as env,
            with_gateway(self.gateway, argv, env, cwd, run) as given,
        ):
            code = program.run_child(*given, streams={"stdin": DEVNULL}, meanwhile=opening)
        status, ending = program.ending_of(code)
        run.finish(status, data=ending)
        return code, in_words(run, ending)[0]
