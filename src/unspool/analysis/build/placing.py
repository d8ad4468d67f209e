"""Put commands, requests and changed files below the inferred tool that was then at work."""

from __future__ import annotations

import os
from bisect import bisect_right
from dataclasses import replace
from math import inf

from unspool.model.commands import command_in
from unspool.model.runs import Note, Span
from unspool.model.text import as_text
from unspool.store.records import FILE_CLOCK_S, MOST_AT_ONCE


class Placing:
    """`spans` are in start order."""

    def __init__(self, spans: list[Span]) -> None:
        self._tools = [span for span in spans if span.inferred and span.kind == "tool"]

    def move_spans(self, spans: list[Span]) -> None:
        for span in spans if self._tools else ():
            if span.kind in ("command", "http"):
                words = command_in(span.input) if span.kind == "command" else ""
                tools = [tool for tool in self._at(span.started, 0) if tool.parent == span.parent]
                if tool := _only(tools, words):
                    span.parent = tool.id

    def without_moved(self, notes: list[Note]) -> list[Note]:
        """Of a span that is no call. Where several tools may have changed a file, it stays."""
        staying = []
        for note in notes:
            tools = self._at(note.time, FILE_CLOCK_S) if note.kind == "file" else []
            if tools and (tool := _only(tools, os.path.basename(str(note.data.get("path"))))):
                tool.notes.append(replace(note, span=tool.id))
            else:
                staying.append(note)
        return staying

    def _at(self, time: float, early_s: float) -> list[Span]:
        """Those of the latest reply. One that began before is waiting for a sub-agent."""
        begun = bisect_right(self._tools, time + early_s, key=lambda tool: tool.started)
        latest = self._tools[max(0, begun - MOST_AT_ONCE) : begun]
        running = [tool for tool in latest if (tool.ended or inf) >= time]
        return [tool for tool in running if tool.started == running[-1].started]


def _only(tools: list[Span], words: str) -> Span | None:
    """The one tool, or else the one whose arguments hold these words."""
    if len(tools) > 1:
        tools = [tool for tool in tools if words and as_text([words])[2:-2] in as_text(tool.input)]
    return tools[0] if len(tools) == 1 else None
