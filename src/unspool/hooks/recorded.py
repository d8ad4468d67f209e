"""One recorded call of an agent, as `replay --agent` needs it to make that call again."""

from __future__ import annotations

from typing import Any

from unspool.model.keys import Attr
from unspool.store.records import Record
from unspool.values.restore import restore


class Recorded:
    def __init__(self, span: Record, tape: Any) -> None:
        self.span, self.tape = span, tape

    @property
    def input(self) -> Any:
        return restore(self.tape.value(self.span.input))

    @property
    def given(self) -> dict[str, Any]:
        """The other arguments, which the hook has kept in the attribute `given`."""
        return dict(restore(self.span.attrs.get(Attr.GIVEN) or {}))

    @property
    def streamed(self) -> bool:
        """Whether a model call below it asked for a stream."""
        tape = self.tape
        calls = (entry for entry in tape.entries if entry.attempt and entry.record)
        below = (e for e in calls if e.record and self.span in tape.ancestors(e.record.id))
        return any(tape.request(entry).get("stream") for entry in below)
