"""Align two runs step by step, and say where they part."""

from __future__ import annotations

from unspool.analysis.diff.compare import Comparison
from unspool.analysis.diff.result import Change, Delta, Diff, Ignored, Place
from unspool.model.runs import Run
from unspool.model.text import one_line

__all__ = ["Change", "Delta", "Diff", "Ignored", "Place", "describe", "diff", "where"]

_TOTALS = ("model_calls", "tool_calls", "tool_errors", "input_tokens", "output_tokens", "cost_usd")
_WHY_IGNORED = {
    "id": "a generated id in the {}",
    "unproven": "an id in the {}, presumed generated",
    "mask": "a masked value in the {}, which was not compared",
    "time": "the present time in the {}",
    "incidental": "a change in the {}",
    "served": "the {} inside it, as the replay served it whole",
    "storage": "a {} that a store or a memory made, which a replay does not repeat",
    "unchecked": "the whole {}, as the runs are long; what was new in it was compared",
}


def diff(a: Run, b: Run) -> Diff:
    return diff_of(a, b, Comparison(a, b))


def diff_of(a: Run, b: Run, comparison: Comparison) -> Diff:
    changes = comparison.changes()
    first = changes[0] if changes else None
    figures = {"duration_s": (a.duration_s, b.duration_s)}
    figures |= {name: (getattr(a.totals, name), getattr(b.totals, name)) for name in _TOTALS}
    is_masked = any(each.reason == "mask" for each in comparison.ignored)
    doubt = " Masked values were not compared." * is_masked
    return Diff(
        a=a.id,
        b=b.id,
        same=first is None,
        summary=f"The runs part at {where(first)}: {describe(first)}."
        if first
        else f"The runs took the same steps, with the same results.{doubt}",
        first_divergence=first,
        changes=changes,
        matched=comparison.matched,
        reordered=comparison.reordered,
        totals={
            name: Delta(x, y, None if x is None or y is None else round(y - x, 9))
            for name, (x, y) in figures.items()
        },
        ignored=comparison.ignored,
    )


def where(change: Change) -> str:
    place = change.a or change.b
    if place is None:
        return "the program itself"
    sides = (("A", change.a), ("B", change.b))
    rows = ", ".join(f"{side} #{found.row}" for side, found in sides if found)
    inside = place.agent not in (None, "agent") and place.kind != "agent"
    agent = f" of {one_line(place.agent, 60)}" if inside else ""
    return f"{place.kind} {one_line(place.name, 60)}{agent} ({rows})"


def describe(change: Change) -> str:
    place = f" at {one_line(change.path)}" if change.path else ""
    if isinstance(change, Ignored):
        return _WHY_IGNORED[change.reason].format(change.what) + place
    if change.what in ("added", "removed"):
        return f"only {'B' if change.what == 'added' else 'A'} has this step"
    if change.what == "order":
        return "B took a later step first"
    if change.what == "error" and None in (change.before, change.after):
        return f"only {'B' if change.before is None else 'A'} failed"
    verb = "differ" if change.what.endswith("s") and change.what != "status" else "differs"
    return f"the {change.what} {verb}{place}"
