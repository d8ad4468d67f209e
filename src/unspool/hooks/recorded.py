"""One recorded call of an agent, as `replay --agent` needs it to make that call again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from unspool.model.keys import Attr

if TYPE_CHECKING:
    from unspool.store.records import Record


def _restored(value: Any) -> Any:
    from unspool.values.restore import restore  # A recording never needs it.

    return restore(value)


class Recorded:
    def __init__(self, span: Record, tape: Any) -> None:
        self.span, self.tape = span, tape

    @property
    def input(self) -> Any:
        return _restored(self.tape.value(self.span.input))

    @property
    def has_input(self) -> bool:
        return bool(self.span.input or self.span.attrs.keys() & {Attr.NODE, Attr.GIVEN})

    @property
    def given(self) -> dict[str, Any]:
        """The other arguments, which the hook has kept in the attribute `given`."""
        return dict(_restored(self.span.attrs.get(Attr.GIVEN) or {}))

    @property
    def state(self) -> Any:
        """The first that is noted on its span."""
        notes = (line for line in self.span.notes if line.kind == "state")
        first = next((dict(self.tape.records.fields(line.data)) for line in notes), {})
        return _restored(first.get("value"))

    def nearest(self, kind: str) -> Recorded:
        """The call of this kind that it is or lies in. If there is none, itself."""
        above = (each for each in self.tape.ancestors(self.span.id) if each.kind == kind)
        return Recorded(next(above, self.span), self.tape)

    def first_read(self, name: str) -> Any:
        """The key of the first read of this name within it, or None."""
        tape = self.tape
        reads = (line for line in tape.records.reads if line.name == name and line.span)
        within = (line for line in reads if self.span in tape.ancestors(line.span))
        return next((tape.value(line.input) for line in within), None)

    @property
    def streamed(self) -> bool:
        """Whether a model call below it asked for a stream."""
        tape = self.tape
        calls = (entry for entry in tape.entries if entry.attempt and entry.record)
        below = (e for e in calls if e.record and self.span in tape.ancestors(e.record.id))
        return any(tape.request(entry).get("stream") for entry in below)
