"""A diff as lines: the first divergence, the later differences, then time, tokens and cost."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from unspool.analysis.diff import Change, Delta, Diff, Ignored, describe, where
from unspool.model.runs import Run
from unspool.model.text import one_line, plural
from unspool.views.terminal import labels, words
from unspool.views.terminal.lines import Line, columns, glyph, line, wrap

_CHANGES_SHOWN, _IGNORED_SHOWN = 12, 3
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "duration_s": ("time", words.duration),
    "model_calls": ("model calls", words.number),
    "tool_calls": ("tool calls", words.number),
    "tool_errors": ("tool errors", words.number),
    "input_tokens": ("tokens in", words.number),
    "output_tokens": ("tokens out", words.number),
    "cost_usd": ("cost", words.cost),
}


def diff_lines(a: Run, b: Run, found: Diff, width: int, verbose: bool) -> Iterator[Line]:
    yield from wrap(("", ""), line(found.summary, "bold green" if found.same else "bold"), width)
    if found.first_divergence:
        yield from _sides(found.first_divergence, width)
    later = found.changes[1:]
    if later:
        yield from ([], line("After that", "bold"))
    yield from _listed(later, _CHANGES_SHOWN, "difference", width, verbose)
    if found.ignored:
        yield from ([], line("Ignored", "bold"))
    yield from _listed(found.ignored, _IGNORED_SHOWN, "place", width, verbose)
    yield []
    for side, run in (("A", a), ("B", b)):
        about = (
            f" run {run.short_id} {run.status} · {one_line(run.name)} · {words.moment(run.started)}"
        )
        yield [(f"{side} ", "bold"), glyph(run.status), (about, "")]
    yield []
    rows = [_figure(*_FIGURES[name], delta) for name, delta in found.totals.items()]
    yield from columns(("", ">A", ">B", ">change"), rows, width)
    if a.replay_of or b.replay_of:
        yield line("a replay's served calls take no time and cost nothing", "dim")
    moved = f", {found.reordered:,} of them in another order" if found.reordered else ""
    yield line(f"{plural(found.matched, 'span')} matched{moved}", "dim")
    if (first := found.first_divergence) and (place := first.b or first.a):
        command = f"unspool show {labels.reference(b if first.b else a)} --span {place.row}"
        yield line(f"hint: to see that step in full, run `{command}`", "dim")


def _listed(
    changes: Sequence[Change], most: int, noun: str, width: int, verbose: bool
) -> Iterator[Line]:
    for change in changes if verbose else changes[:most]:
        repeats = f" ({change.count:,} times)" if change.count > 1 else ""
        yield from wrap(("  ", ""), line(f"{where(change)}: {describe(change)}{repeats}"), width)
        if verbose or not isinstance(change, Ignored):
            yield from _sides(change, width)
    if not verbose and len(changes) > most:
        yield line(f"  {plural(len(changes) - most, f'more {noun}')}; -v shows them", "dim")


def _sides(change: Change, width: int) -> Iterator[Line]:
    for side, text, style in (("A", change.before, "cyan"), ("B", change.after, "magenta")):
        if text is not None:
            yield from wrap(
                ("    ", ""), [(f"{side}: ", f"bold {style}"), (text or '""', style)], width
            )
        elif change.what not in ("added", "removed"):
            nothing = "(ok)" if change.what in ("error", "status", "exit") else "(none)"
            yield [(f"    {side}: ", f"bold {style}"), (nothing, "dim")]


def _figure(name: str, show: Callable[[Any], str], delta: Delta) -> list[Line | str]:
    change = ""
    if delta.change:
        amount, share = show(abs(delta.change)), f"{delta.change / delta.a:+.0%}" if delta.a else ""
        signed = ("+" if delta.change > 0 else "-") + amount
        change = share if amount.startswith("<") else f"{signed} ({share})" if share else signed
    return [name, show(delta.a) or "?", show(delta.b) or "?", change]
