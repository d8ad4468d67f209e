"""Two runs side by side: the result of `unspool diff`, and the steps as it aligned them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

from unspool.analysis.commands import name_of
from unspool.analysis.diff import describe, diff_of
from unspool.analysis.diff.compare import Comparison as Aligned
from unspool.analysis.diff.result import Change, Diff
from unspool.model.runs import Run, Span, SummaryJson
from unspool.views.inspector.outline import preview_of


class Step(TypedDict):
    span: str
    row: int
    depth: int
    kind: str
    name: str
    status: str
    duration_s: float | None
    preview: str


@dataclass(kw_only=True)
class Difference(Change):
    """`reason` is that of an ignored one."""

    description: str
    reason: str | None = None


@dataclass(kw_only=True)
class Comparison(Diff):
    changes: list[Difference]  # type: ignore[assignment]
    ignored: list[Difference]  # type: ignore[assignment]
    runs: list[SummaryJson]
    aligned: list[tuple[Step | None, Step | None]]


def comparison(a: Run, b: Run) -> Comparison:
    compared = Aligned(a, b)
    found = diff_of(a, b, compared)
    fields: dict[str, Any] = vars(found) | {
        name: [Difference(**vars(one), description=describe(one)) for one in getattr(found, name)]
        for name in ("changes", "ignored")
    }
    return Comparison(
        **fields,
        runs=[a.summary_json(), b.summary_json()],
        aligned=[(_step(ours), _step(theirs)) for ours, theirs in compared.aligned],
    )


def _step(span: Span | None) -> Step | None:
    if span is None:
        return None
    return {
        "span": span.id,
        "row": span.row,
        "depth": span.depth,
        "kind": span.kind,
        "name": name_of(span)[:300],
        "status": span.status,
        "duration_s": span.duration_s,
        "preview": preview_of(span),
    }
