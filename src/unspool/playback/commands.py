"""What the tape gives back for a command: a small process that prints and ends as it did.

So the program has a real child, with pipes and an id, whichever way it reads and waits.
"""

from __future__ import annotations

import os
import shlex
from typing import Any

from unspool.model.keys import Attr
from unspool.model.mismatch import Mismatch
from unspool.model.tags import comparable
from unspool.playback.differences import diff_lines
from unspool.playback.served import PATIENCE_S, Served
from unspool.recorder.runs import new_id
from unspool.recorder.spans import OpenSpan

_LONGEST_WAIT_S = 600.0
_MARGIN_S = 0.25
_TURN_S, _MOST_TURNS = 0.05, 10


class CommandAnswer(Served):
    def stand_in(self, span: OpenSpan) -> list[str]:
        """The command to start in its place. It raises where the recorded one did not start."""
        record = self._entry.record
        assert record is not None and record.end is not None
        attrs = record.attrs
        if Attr.EXIT_STATUS not in attrs and self._replacement is None:
            raise self._restorer.error(self._value(record.end.error))
        self._change_files(span)
        output = self._restorer.restore(self._value(record.output) or {})
        if self._replacement is not None:
            output, attrs = {"stdout": self._replacement}, {Attr.EXIT_STATUS: 0}
        steps = [f"sleep {_TURN_S * self._turn():.2f}"] if self._turn() else []
        for name, to in (("stdout", ""), ("stderr", ">&2")):
            if content := output.get(name):
                steps.append(f"{{ cat {shlex.quote(self._saved(content))} {to} & }}")
        steps += ["cat >/dev/null"] * (Attr.STDIN in record.attrs or self._has_input())
        return ["/bin/sh", "-c", "; ".join(["PATH=/usr/bin:/bin:$PATH", *steps, *_ending(attrs)])]

    def check_input(self, given: Any) -> None:
        """Of what the program wrote to it after its start."""
        state, record = self._state, self._entry.record
        recorded = comparable(record.attrs.get(Attr.STDIN)) if record else None
        if not state.agrees(self._entry, recorded, given):
            lines = tuple(diff_lines(recorded, given, state.matcher))
            where = f"{state.hints.named(self._entry)} is given another input than was recorded"
            state.mismatch(Mismatch("changed", where, state.hints.fork_from(self._entry), lines))

    def _has_input(self) -> bool:
        return "input" in self._state.tape.request(self._entry)

    def _turn(self) -> int:
        """How many commands ended while it ran, and so have to end first again."""
        return min(self._state.tape.commands_ended_during(self._entry), _MOST_TURNS)

    def _saved(self, content: str | bytes) -> str:
        path = os.path.join(self._state.plan.folder, new_id())
        with open(path, "wb") as file:
            file.write(content if isinstance(content, bytes) else str(content).encode())
        return path


def _ending(attrs: dict[str, Any]) -> list[str]:
    """The program's timeout has to run out again, and it may then end the command again."""
    status, waited_s = int(attrs[Attr.EXIT_STATUS]), float(attrs.get(Attr.TIMED_OUT_S, 0))
    steps = ["wait"]
    if waited_s:
        margin_s = PATIENCE_S if attrs.get(Attr.STOPPED) else _MARGIN_S
        steps += [f"trap 'exit {status}' TERM INT"] * (status >= 0)
        steps += [f"sleep {min(waited_s, _LONGEST_WAIT_S) + margin_s:.2f} <&- >&- 2>&- & wait"]
    return [*steps, f"exit {status}" if status >= 0 else f"kill -{-status} $$"]
