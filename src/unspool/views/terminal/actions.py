"""How the actions of two runs differ, as lines."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.actions import ActionDiff
from unspool.model.runs import Run
from unspool.model.text import plural
from unspool.views.terminal.lines import Line, glyph, line, wrap


def action_lines(a: Run, b: Run, found: ActionDiff, width: int) -> Iterator[Line]:
    runs = f"{a.short_id} and {b.short_id}"
    if not (found.same or found.only_a or found.only_b):
        verdict = f"{runs} took the same actions in another order"
    elif not found.same:
        verdict = f"{runs} took different actions, and {len(found.both):,} of the same"
    elif found.both:
        verdict = f"{runs} took the same {plural(len(found.both), 'action')}"
    else:
        verdict = f"no action was recorded in {runs}"
    yield [glyph("ok" if found.same else "failed"), (f" {verdict}", "bold")]
    sides = (("-", a, found.only_a, "red"), ("+", b, found.only_b, "green"))
    for sign, run, actions, style in sides:
        for action in actions:
            where = (f"  only in {run.short_id}, row {action.row}", "dim")
            yield from wrap((f"  {sign} ", style), [(str(action), ""), where], width)
    for first, second in found.swapped:
        words = f"{first} came before {second} in {a.short_id}, and after it in {b.short_id}"
        yield from wrap(("  ~ ", "yellow"), line(words), width)
    for action in found.both if found.same else ():
        yield from wrap(("    ", ""), line(str(action)), width)
    if not found.same:
        yield line("hint: if a tool changes nothing, name it in the setting `read_only_tools`")
