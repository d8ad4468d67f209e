"""Name a recorded call as the user sees it, and write commands that work when pasted."""

from __future__ import annotations

from functools import cached_property

from unspool.model.events import SHORT_ID
from unspool.playback.differences import place
from unspool.playback.ledger import Ledger, Rows
from unspool.playback.plan import Plan
from unspool.playback.tape import Entry


class Hints:
    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self._plan, self._ledger = plan, ledger

    @cached_property
    def _rows(self) -> dict[str, int]:
        self._ledger.refresh()
        ids = [id for rows in self._ledger.of(Rows) for id in rows.spans]
        return {id: row for row, id in enumerate(ids, 1)}

    def row(self, entry: Entry) -> str:
        assert entry.record is not None
        return str(self._rows.get(entry.record.id) or entry.record.id[:SHORT_ID])

    def named(self, entry: Entry) -> str:
        row = f" (row {self.row(entry)})" if entry.record and entry.kind != "read" else ""
        return f"{entry.label}{place(entry.lane)}{row}"

    def show(self, entry: Entry) -> str:
        return f"unspool show {self._plan.reference} --span {self.row(entry)}"

    def fork_from(self, entry: Entry) -> str:
        return self._replay(f"--from {self.row(entry)}", f"start={self.row(entry)}")

    def go_live(self) -> str:
        return self._replay("--on-mismatch live", 'on_mismatch="live"')

    def _replay(self, flag: str, keyword: str) -> str:
        plan = self._plan
        if (
            plan.in_block is not None and not plan.options
        ):  # There is no command that would run this block.
            return f"unspool.replay({plan.in_block!r}, {keyword})"
        return f"unspool replay {plan.reference} {flag} {plan.options}".rstrip()
