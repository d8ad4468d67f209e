"""Two runs side by side: the result of `unspool diff`, and the steps as it aligned them."""

from __future__ import annotations

from typing import Any

from unspool.analysis.diff import describe, diff_of
from unspool.analysis.diff.compare import Comparison
from unspool.model.runs import Run, Span
from unspool.views.pages.outline import preview_of


def comparison(a: Run, b: Run) -> dict[str, Any]:
    compared = Comparison(a, b)
    found = diff_of(a, b, compared)
    return vars(found) | {
        "changes": [vars(change) | {"description": describe(change)} for change in found.changes],
        "runs": [a.summary_json(), b.summary_json()],
        "aligned": [[_step(ours), _step(theirs)] for ours, theirs in compared.aligned],
    }


def _step(span: Span | None) -> dict[str, Any] | None:
    if span is None:
        return None
    return {
        "span": span.id,
        "row": span.row,
        "depth": span.depth,
        "kind": span.kind,
        "name": span.name[:300],
        "status": span.status,
        "duration_s": span.duration_s,
        "preview": preview_of(span),
    }
