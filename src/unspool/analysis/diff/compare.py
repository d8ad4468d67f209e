"""Walk two span trees together, and list their differences in the order in which they arose."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from unspool.analysis.diff.align import align
from unspool.analysis.diff.aspects import CONTAINERS, Aspects, aspects_of, history, noted
from unspool.analysis.diff.result import Change, Place
from unspool.analysis.diff.values import Comparer
from unspool.analysis.facts import Facts, quote
from unspool.model.runs import Run, Span

# Whole histories and states grow with the run, so comparing all of them takes quadratic time.
MOST_WHOLE_INPUTS = 300

_Pair = tuple[Span | None, Span | None]


class _Side:
    """One run, with four keys for each span: from "the same in all" to "the same kind of step"."""

    def __init__(self, run: Run, values: Comparer) -> None:
        facts = Facts(run)
        self.aspects: dict[str, Aspects] = {}
        self.keys: dict[str, tuple[Hashable, ...]] = {}
        for span in reversed(list(run.walk())):
            identity, given, gave = self.aspects[span.id] = aspects_of(facts, span)
            below = [self.keys[child.id] for child in span.children]
            start = hash((identity, values.steady(given)))
            whole = hash((start, values.steady(gave), *sorted(hash(keys[0]) for keys in below)))
            # A container is known by how it begins, and a model call by what it asks for.
            asks = [part.name for part in span.call.reply.tool_calls] if span.call else []
            shape = hash((identity, *asks, *sorted(hash(keys[2]) for keys in below)))
            if span.call or span.kind in CONTAINERS:
                start = hash((start, shape, *sorted(hash(keys[1]) for keys in below)))
            self.keys[span.id] = (whole, start, shape, identity)


class Comparison:
    def __init__(self, a: Run, b: Run) -> None:
        self._runs = a, b
        self._values = Comparer((a, b))
        self._a, self._b = _Side(a, self._values), _Side(b, self._values)
        self._found: dict[Hashable, Change] = {}
        self._seen = 0
        self._whole_inputs = 0
        self.matched = self.reordered = 0
        # Filled by `changes`, depth first. A step that only one run has stands for all below it.
        self.aligned: list[_Pair] = []

    def changes(self) -> list[Change]:
        run_a, run_b = self._runs
        # The number is how many changes had been seen on entering; None until the pair is entered.
        stack: list[tuple[_Pair, int | None]] = []
        stack += ((pair, None) for pair in reversed(self._pairs(run_a.roots, run_b.roots)))
        while stack:
            (a, b), seen = stack.pop()
            if seen is None:
                self.aligned.append((a, b))
            if a is None or b is None:
                self._only_one_has(a, b)
            elif seen is None:
                self._enter(a, b)
                stack.append(((a, b), self._seen))
                stack += ((pair, None) for pair in reversed(self._pairs(a.children, b.children)))
            else:
                # A step that an error passed through has no outcome; that follows from the error.
                one_failed = (a.status == "failed") != (b.status == "failed")
                if seen == self._seen or not (one_failed and a.kind in CONTAINERS):
                    self._compare(a, b, self._a.aspects[a.id].gave, self._b.aspects[b.id].gave)
                if seen == self._seen and a.kind in CONTAINERS and self._can_compare_whole():
                    self._compare(a, b, {"result": a.output}, {"result": b.output})
        self._compare(None, None, noted(run_a.notes), noted(run_b.notes))
        self._compare(None, None, {"exit": _ending(run_a)}, {"exit": _ending(run_b)})
        return list(self._found.values())

    def _enter(self, a: Span, b: Span) -> None:
        self.matched += 1
        if a.name != b.name and a.kind in ("workflow", "agent"):
            self._compare(a, b, {"name": a.name}, {"name": b.name})
        self._compare(a, b, self._a.aspects[a.id].given, self._b.aspects[b.id].given)
        # After the first change these differ as a matter of course.
        if not self._seen and (a.call or a.kind in CONTAINERS) and self._can_compare_whole():
            if a.call:
                self._compare(a, b, {"history": history(a)}, {"history": history(b)})
            else:
                self._compare(a, b, {"input": a.input}, {"input": b.input})

    def _can_compare_whole(self) -> bool:
        self._whole_inputs += 1
        return self._whole_inputs <= MOST_WHOLE_INPUTS

    def _pairs(self, a: list[Span], b: list[Span]) -> list[_Pair]:
        """Siblings in the order of A, with those that only B has where they came in."""
        if not a or not b:
            return [*((span, None) for span in a), *((None, span) for span in b)]
        levels = [
            ([self._a.keys[s.id][level] for s in a], [self._b.keys[s.id][level] for s in b])
            for level in range(4)
        ]
        if len(a) == len(b) == 1 and a[0].kind == b[0].kind and a[0].kind in ("workflow", "agent"):
            return [(a[0], b[0])]  # Renamed, perhaps: what is inside still compares.
        pairs, reordered = align(levels, movable=2)
        self.reordered += reordered
        taken = set(pairs.values())
        found: list[_Pair] = []
        next_b = 0
        for i, span in enumerate(a):
            if i in pairs:
                found += ((None, b[j]) for j in range(next_b, pairs[i]) if j not in taken)
                next_b = max(next_b, pairs[i] + 1)
            found.append((span, b[pairs[i]] if i in pairs else None))
        return found + [(None, b[j]) for j in range(next_b, len(b)) if j not in taken]

    def _only_one_has(self, a: Span | None, b: Span | None) -> None:
        before, after = _gist(self._a, a) if a else None, _gist(self._b, b) if b else None
        change = Change("removed" if a else "added", _place(a), _place(b), "", before, after)
        self._add(change, (a or b))

    def _compare(
        self, a: Span | None, b: Span | None, ours: dict[str, Any], theirs: dict[str, Any]
    ) -> None:
        for what in sorted({**ours, **theirs}, key=lambda what: what not in ("error", "status")):
            x, y = ours.get(what), theirs.get(what)
            if self._values.same(x, y):
                continue
            self._add(Change(what, _place(a), _place(b), *self._values.locate(x, y)), a)
            if what in ("error", "status"):
                break  # That there is no result follows from it.

    def _add(self, change: Change, span: Span | None) -> None:
        self._seen += 1
        key = change.what, span and span.name, change.path, change.before, change.after
        if self._found.setdefault(key, change) is not change:
            self._found[key].count += 1


def _place(span: Span | None) -> Place | None:
    return Place(span.id, span.row, span.kind, span.name, span.agent) if span else None


def _gist(side: _Side, span: Span) -> str:
    """What a step that only one run has did: its own call, or the first one inside it."""
    for inner in span.walk():
        _, given, gave = side.aspects[inner.id]
        if "arguments" in given:
            return quote(f"{inner.name}({quote(given['arguments'])}) {gave.get('error', '')}")
        if found := gave.get("error") or gave.get("reply") or gave.get("result"):
            return quote(found)
    return span.status


def _ending(run: Run) -> str | None:
    if run.status in ("ok", "warning"):
        return None
    return f"{run.status}: {run.error}" if run.error else run.status
