"""What a `state` note is compared with, and so which changes it shows."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from unspool.analysis.build.shared_changes import Share, counted, with_shared_changes
from unspool.analysis.build.state_changes import changes
from unspool.model.keys import Attr
from unspool.model.lines import Line
from unspool.store.records import MOST_AT_ONCE, Record, Records

_RUN_CONTEXT = "context"


@dataclass
class _Superstep:
    """The notes of LangGraph steps that ran together. `changes` is by the id of each line."""

    lines: list[Line]
    changes: dict[int, list[dict[str, Any]]] = field(default_factory=dict)


class StateNotes:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._last: dict[str, Line] = {}
        # By the id of a line.
        self._earlier: dict[int, Line] = {}
        self._scopes: dict[int, str] = {}
        self._supersteps: dict[int, _Superstep] = {}
        # The spans in which an agent was run with a context of its own, each with that scope.
        self._inner_contexts: dict[str, str] = {}
        self._of_run_context: list[Line] = []
        # By parent, among the first `_indexed` spans.
        self._tools: dict[str | None, list[Record]] = defaultdict(list)
        self._indexed = 0

    def add(self, line: Line) -> list[Line]:
        """Gives the earlier notes which have been read, and now read otherwise."""
        scope = str(self._records.unpacker.read_fields(line.data, ("scope",)).get("scope"))
        if scope == _RUN_CONTEXT and self._is_of_the_agents_sdk(line):
            if inner := self._inner_context(line):
                self._scopes[id(line)] = inner
                return []
            self._of_run_context.append(line)
        earlier, self._last[scope] = self._last.get(scope), line
        if earlier:
            self._earlier[id(line)] = earlier
        step = self._records.spans.get(line.span or "")
        if step is None or step.end is None or step.kind != "step":
            return []
        if step.attrs.get(Attr.FRAMEWORK) != "langgraph":
            return []
        together = self._supersteps.get(id(earlier))
        # A superstep's notes are written once all of its steps have ended.
        if together is None or step.end.time > together.lines[0].time:
            together = _Superstep([])
        outdated = list(together.lines) if together.changes else []
        together.lines.append(line)
        together.changes = {}
        self._supersteps[id(line)] = together
        return outdated

    def data(self, line: Line) -> dict[str, Any]:
        data = self._records.fields(line.data)
        if scope := self._scopes.get(id(line)):
            data = {**data, "scope": scope}
        if "value" not in data:
            return data
        together = self._supersteps.get(id(line))
        if together is None or len(together.lines) == 1:
            found = changes(self._before(line, data), data["value"])
            if scope:
                found = self._without_echoes(line, found)
            if together:
                together.changes = {id(line): found}
            elif "before" in data and (others := self._tools_beside(line)):
                found = [change | {"or_by": counted(others)} for change in found]
            return {**data, "changes": found}
        if not together.changes:
            shares = with_shared_changes([self._share(each) for each in together.lines])
            together.changes = dict(zip(map(id, together.lines), shares, strict=True))
        return {**data, "changes": together.changes[id(line)]}

    def _before(self, line: Line, data: dict[str, Any]) -> Any:
        value = data.get("value")
        if "before" in data:
            return data["before"]
        if id(line) in self._scopes:
            return value  # It was handed over, and nothing has changed it yet.
        if earlier := self._earlier.get(id(line)):
            before = self._records.fields(earlier.data).get("value")
            is_handed_over = data.get("scope") == _RUN_CONTEXT and self._is_of_the_agents_sdk(line)
            if not is_handed_over or _may_be_one_context(before, value):
                return before
        return type(value)() if isinstance(value, dict | list) else None

    def _share(self, line: Line) -> Share:
        records = self._records
        step, data = records.spans[line.span or ""], records.fields(line.data)
        output = records.unpacker.read(step.output)
        return Share(step.name, output, self._before(line, data), data.get("value"))

    def _without_echoes(self, line: Line, found: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """An inner agent that holds a part of the run context also sees what others do to it."""
        lineage = {span.id: span for span in self._upwards(line.span)}
        if not found or (seer := lineage[line.span or ""]).kind == "tool":
            return found
        first = bisect_left(self._of_run_context, seer.started, key=lambda each: each.time)
        theirs = [
            change
            for other in self._of_run_context[first : first + MOST_AT_ONCE]
            if (maker := self._records.spans.get(other.span or "")) and maker.id not in lineage
            for change in (self.data(other).get("changes", ()) if maker.started < line.time else ())
        ]
        return [ours for ours in found if not any(_is_echo(ours, other) for other in theirs)]

    def _tools_beside(self, line: Line) -> list[str]:
        """A change to the run context is seen as a tool ends, whichever tool at work made it."""
        spans = self._records.spans
        if (tool := spans.get(line.span or "")) is None or tool.kind != "tool":
            return []
        for record in (
            islice(spans.values(), self._indexed, None) if self._indexed < len(spans) else ()
        ):
            if record.kind == "tool":
                self._tools[record.parent].append(record)
        self._indexed = len(spans)
        tools = self._tools[tool.parent]
        begun = bisect_left(tools, line.time, key=lambda each: each.started)
        others = (each for each in tools[max(0, begun - MOST_AT_ONCE) : begun] if each is not tool)
        return [each.name for each in others if each.end is None or each.end.time > line.time]

    def _inner_context(self, line: Line) -> str | None:
        """A tool or a guardrail may run an agent with another context than its own.

        A context is noted with no `before` where it is handed over, and with one where it changes.
        """
        lineage = list(self._upwards(line.span))
        caller = next((span for span in lineage if span.kind in ("tool", "guardrail")), None)
        if caller and "before" not in self._records.fields(line.data):
            scope = self._inner_contexts[lineage[0].id] = f"context in {caller.name}"
            return scope
        return next(filter(None, (self._inner_contexts.get(s.id) for s in lineage[1:])), None)

    def _is_of_the_agents_sdk(self, line: Line) -> bool:
        """A program may also give that name to a scope of its own."""
        return any(s.attrs.get(Attr.FRAMEWORK) == "openai-agents" for s in self._upwards(line.span))

    def _upwards(self, span_id: str | None) -> Iterator[Record]:
        seen = set()
        while span_id not in seen and (span := self._records.spans.get(span_id or "")):
            seen.add(span_id)
            yield span
            span_id = span.parent


def _is_echo(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    same = all(ours[side] == theirs[side] for side in ("op", "before", "after"))
    return same and theirs["path"].endswith(ours["path"])


def _may_be_one_context(before: Any, after: Any) -> bool:
    """Each call of an agent notes the context that it is given, which may be quite another."""
    if isinstance(before, dict) and isinstance(after, dict):
        return not (before.keys() - after.keys() and after.keys() - before.keys())
    return type(before) is type(after)
