"""Answer a tool call that is not next on the tape, from a recorded call that is just the same."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr
from unspool.model.tags import comparable
from unspool.playback.asked import Asked
from unspool.playback.index import fields_of_self
from unspool.playback.ledger import Lenders
from unspool.playback.matching import canonical
from unspool.playback.order import Order
from unspool.playback.state import ReplayState
from unspool.playback.tape import Entry, Tape


class _Lender(ReplayState):
    """Another case's tape, whose calls wait for nothing in this replay."""

    def __init__(self, borrower: ReplayState, path: str) -> None:
        vars(self).update(ledger=borrower.ledger, hints=borrower.hints, memory=borrower.memory)
        self.plan, self.fresh_names = replace(borrower.plan, tape=path), borrower.fresh_names
        self._tolerated = borrower._tolerated

    @cached_property
    def tape(self) -> Tape:
        return Tape(self.plan.tape)

    @cached_property
    def order(self) -> Order:
        return Order([])


class Loan(NamedTuple):
    state: ReplayState
    entry: Entry


class Lending:
    def __init__(self, own: ReplayState) -> None:
        self._own = own

    @cached_property
    def _others(self) -> list[ReplayState]:
        paths = (path for fact in self._own.ledger.of(Lenders) for path in fact.tapes)
        return [_Lender(self._own, path) for path in paths]

    def find(self, asked: Asked) -> Loan | None:
        """Its own tape first: the call of another agent, or else the last time that it was made."""
        if own := _equal_calls(self._own, asked):
            unused = (entry for entry in own if entry.number not in self._own.ledger.used)
            return Loan(self._own, next(unused, own[-1]))
        for other in self._others:
            try:
                equal = _equal_calls(other, asked)
            except (OSError, UnspoolError):  # That case reports its own file.
                continue
            for entry in equal:
                if not _is_about_its_own_case(other.tape, entry, asked):
                    return Loan(other, entry)
        return None


def _equal_calls(state: ReplayState, asked: Asked) -> list[Entry]:
    """With no tolerance: in another run, another UUID is another order."""
    tape, wanted = state.tape, canonical(asked.request)
    return [
        entry
        for entry in tape.entries
        if (entry.kind, entry.name, entry.outcome) == ("tool", asked.name, "answered")
        and not tape.is_cut(entry)
        and canonical(comparable(tape.request(entry), True)) == wanted
        and not fields_of_self(tape, entry, asked, state.matcher)[0]
    ]


def _is_about_its_own_case(tape: Tape, entry: Entry, asked: Asked) -> bool:
    """Such as `my_orders()`, which learns from the run context whose orders are meant."""
    assert entry.record is not None
    depends_on_context = entry.record.attrs.get(Attr.CONTEXT) is not None and not asked.request
    return depends_on_context or tape.changed_context(entry.record)
