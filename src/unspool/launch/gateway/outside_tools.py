"""The tools that a program behind the gateway runs by itself, where no replay can serve them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from unspool.model.runs import Run, Span


def has_gateway_calls(run: Run) -> bool:
    return any(span.attrs.get("gateway") for span in run.spans)


def tools_outside(run: Run) -> Iterator[str]:
    """One name for each call that a model asked for, also if its result never came back."""
    for span in run.spans:
        if span.call and span.attrs.get("gateway") and span.call.reply.tool_calls:
            if any(above.attrs.get("taped") for above in run.ancestors(span)):
                continue  # The tool that started the program is served whole, or said to be live.
            beside = run.by_id[span.parent].children if span.parent else []
            safe = Counter(each.attrs.get("call_id") for each in beside if _is_safe(each))
            for call in span.call.reply.tool_calls:
                safe[call.id] -= 1
                if safe[call.id] < 0:
                    yield call.name or "tool"


def _is_safe(span: Span) -> bool:
    only_delegates = span.kind == "handoff" or bool(span.attrs.get("reentered"))
    return only_delegates or (span.kind == "tool" and not span.inferred)
