"""Hang spans into a tree, and number them. Missing parents and cycles are shown, not fatal."""

from __future__ import annotations

from unspool.model.flaws import Flaw
from unspool.model.runs import Run, Span
from unspool.model.text import plural


def arrange(run: Run) -> list[Span]:
    """Set children, roots, depth, row, hop and agent. Gives the spans depth first."""
    by_id, hops, orphans = run.by_id, 0, 0
    for span in run.spans:
        span.children, span.row = [], 0
    for span in run.spans:
        if span.kind == "step":
            span.hop = hops = hops + 1
        if span.parent in by_id:
            by_id[span.parent].children.append(span)
        else:
            orphans += span.parent is not None
            span.parent = None
            run.roots.append(span)
    if orphans:
        message = f"the parent of {plural(orphans, 'span')} is missing"
        run.flaws.append(Flaw("missing_parent", message))

    if backwards := sum(s.ended is not None and s.ended < s.started - 0.001 for s in run.spans):
        message = f"a span ends before it starts ({backwards:,} in all)"
        run.flaws.append(Flaw("reversed_times", message))

    rows: list[Span] = []
    for root in run.roots:
        _number(root, rows)
    for span in run.spans if len(rows) < len(run.spans) else ():
        if not span.row:
            run.roots.append(_cut_loose(span, by_id))
            message = f"span {run.roots[-1].id} is its own ancestor"
            run.flaws.append(Flaw("circular_parents", message))
            _number(run.roots[-1], rows)
    return rows


def _number(root: Span, rows: list[Span]) -> None:
    root.depth, root.agent = 0, None
    for span in root.walk():
        span.row = rows[-1].row + rows[-1].numbered if rows else 1
        rows.append(span)
        if span.kind == "agent":
            span.agent = span.name
        for child in span.children:
            child.depth, child.agent = span.depth + 1, span.agent


def _cut_loose(span: Span, by_id: dict[str, Span]) -> Span:
    """Open the cycle that this span hangs from, and give the new root."""
    seen = set()
    while span.id not in seen:
        seen.add(span.id)
        span = by_id[span.parent or ""]
    by_id[span.parent or ""].children.remove(span)
    span.parent = None
    return span
