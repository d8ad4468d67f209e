"""The comparison of values, set up for two finished runs."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from unspool.analysis.facts import records
from unspool.model.keys import Attr, Info
from unspool.model.runs import Run
from unspool.values.compare import Comparer, Use, outline, without_ids_of_calls
from unspool.values.evidence import Evidence, text_of


def comparer_for(a: Run, b: Run, use: Use = "runs") -> Comparer:
    then, now = _evidence_of(a), _evidence_of(b)
    for run, own, other in ((a, then, now), (b, now, then)):
        # A replay knew more than its file holds: its tokens, and what it was given.
        receipt = run.info.get(Info.RECEIPT)
        for each in records(receipt.get("tolerated") if isinstance(receipt, dict) else None):
            if each.get("kind", "id") in ("id", "unproven"):
                own.vouched.add(str(each.get("now")))
                other.vouched.add(str(each.get("recorded")))
    return Comparer(then, now, use)


def _evidence_of(run: Run) -> Evidence:
    found = Evidence.of(run.info, run.started, run.started + (run.duration_s or 0))
    # Nothing sees the ids that a program in another language makes.
    found.knows_all &= not any(span.attrs.get(Attr.GATEWAY) for span in run.spans)
    return found


def paired(
    a: Sequence[Any], b: Sequence[Any], comparer: Comparer, binds: bool = False
) -> dict[int, int]:
    """The index in `b` of each value of `a` that it has too, in whichever order.

    If it `binds`, the ids of a pair that has no rival stand only for each other from then on.
    """
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    # What is equal goes first, so that a constant is not spent on a fresh value.
    for key in (text_of, lambda value: outline(without_ids_of_calls(value), "runs")):
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for j in (j for j in range(len(b)) if j not in taken):
            waiting[key(b[j])].append(j)
        only = {alike[0] for alike in waiting.values() if len(alike) == 1}
        for i in (i for i in range(len(a)) if i not in pairs):
            alike = waiting[key(a[i])]
            if (found := next((j for j in alike if comparer.same(a[i], b[j])), None)) is not None:
                alike.remove(found)
                pairs[i] = found
                taken.add(found)
                if binds and found in only:
                    comparer.accept(comparer.changes(a[i], b[found]) or [])
    return pairs
