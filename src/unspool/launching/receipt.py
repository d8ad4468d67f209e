"""What a replay served, what it ran live, and whether it was faithful."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from unspool.analysis.timing import covered
from unspool.model.runs import SHORT_ID, Run
from unspool.model.text import plural
from unspool.model.wording import duration
from unspool.playback.ledger import Ledger
from unspool.playback.mismatches import never_made
from unspool.playback.tape import Tape

_SHOWN = 10


@dataclass
class Receipt:
    """`status` is `faithful`, `forked` or `diverged`; `running` until the replay has ended.

    `id` is the replay's own run, and `source` the recording.
    """

    source: str
    id: str = ""
    status: str = "running"
    model_calls_served: int = 0
    tool_calls_served: int = 0
    answers_set: int = 0
    live: list[str] = field(default_factory=list)
    tolerated: list[dict[str, str]] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    time_saved_s: float = 0.0
    cost_saved_usd: float | None = None

    @property
    def faithful(self) -> bool:
        return self.status == "faithful"

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "faithful": self.faithful}

    def lines(self) -> list[str]:
        served = [
            plural(self.model_calls_served, "model call"),
            plural(self.tool_calls_served, "tool call"),
        ]
        saved = [duration(self.time_saved_s)]
        if self.cost_saved_usd:
            saved.append(
                f"${self.cost_saved_usd:.4f}" if self.cost_saved_usd >= 5e-5 else "<$0.0001"
            )
        headline = (
            f"replay of {self.source[:SHORT_ID]} {self.status} · served {' and '.join(served)} · "
            f"{len(self.live) or 'nothing'} live · saved {' and '.join(saved)}"
        )
        lines = [headline]
        live = [what + f" ({count}×)" * (count > 1) for what, count in Counter(self.live).items()]
        tolerated = [f"{t['recorded']} → {t['now']} ({t['where']})" for t in self.tolerated]
        for label, items in (("live", live), ("tolerated", tolerated), ("note", self.notes)):
            lines += [f"  {label}: {item}" for item in items[:_SHOWN]]
            if len(items) > _SHOWN:
                lines.append(f"  {label}: {len(items) - _SHOWN} more, which --json lists")
        return lines


def settle(receipt: Receipt, source: Run, tape: Tape, ledger: Ledger, *, whole: bool) -> None:
    """Fill it in. `whole` says that the program ran to its end, so that no call may be left."""
    with ledger.locked():
        events = ledger.events
    if events["scope"]:
        tape = Tape(tape.path, [id for ids in events["scope"] for id in ids])
    entries = [tape.entries[number] for number in events["served"]]
    answered = [entry for entry in entries if entry.outcome == "answered" and entry.record]
    spans = {e.record.id: source.by_id[e.record.id] for e in answered if e.record}.values()
    receipt.model_calls_served = sum(span.kind == "model" for span in spans)
    receipt.tool_calls_served = len(spans) - receipt.model_calls_served
    receipt.answers_set, receipt.live = len(events["set"]), events["live"]
    receipt.tolerated = [
        dict(zip(("where", "recorded", "now"), change, strict=True))
        for change in events["tolerated"]
    ]
    receipt.time_saved_s = covered(spans)
    costs = [span.totals.cost_usd for span in spans if span.totals.cost_usd is not None]
    receipt.cost_saved_usd = (
        round(sum(costs), 12) if costs or not receipt.model_calls_served else None
    )
    receipt.notes = [
        *events["ended"][:1],
        *events["notes"],
        *(f"connected to {host}, as allowed" for host in events["connected"]),
        *(f"dropped a library's own connection to {host}" for host in events["dropped"]),
    ]
    receipt.mismatches = list(dict.fromkeys(events["mismatches"]))
    forked = bool(events["forked"] or events["set"])
    unused = [entry for entry in tape.entries if entry.required and entry.number not in ledger.used]
    if unused and events["may drop calls"] and not forked:
        forked = True
        receipt.notes.append(f"{plural(len(unused), 'recorded call')} went unused")
    if whole and unused and not (forked or receipt.mismatches or events["ended"]):
        receipt.mismatches.append(never_made(tape, unused, events["reference"][0]))
    receipt.status = "diverged" if receipt.mismatches else "forked" if forked else "faithful"
