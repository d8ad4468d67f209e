"""An explanation as lines: the verdict, the signals, the checks, then the course of the run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from unspool.analysis.explain import Explanation
from unspool.analysis.explain.checks import describe_route
from unspool.analysis.explain.result import Check, Hop, Pause, ToolCall
from unspool.analysis.signals import Signal
from unspool.model.runs import Run
from unspool.model.text import one_line, plural
from unspool.model.wording import call_preview, preview
from unspool.views.terminal import labels, words
from unspool.views.terminal.lines import Line, fit, glyph, line, wrap
from unspool.views.terminal.why import why_lines

_SIGNALS_PER_RULE = 3
_ROWS_AT_EACH_END = 8
_Item = TypeVar("_Item")


def explanation_lines(run: Run, found: Explanation, width: int, verbose: bool) -> Iterator[Line]:
    symbol, style = glyph(found.severity)
    yield from wrap(("", ""), line(f"{symbol} {found.verdict}", f"bold {style}"), width)
    about = f"run {run.short_id} · {one_line(run.name)} · {run.status} · {words.totals_line(run)}"
    yield from wrap(("  ", ""), line(about, "dim"), width)
    for problem in run.problems[:3]:
        yield line(f"  warning: {one_line(problem, 300)}", "yellow")
    for one in found.why:
        yield from _section("Why", why_lines(one, "  "))
    yield from _section("Signals", _signal_lines(found.signals, "yellow", width, verbose))
    checks = [check for check in found.checks if verbose or not check.empty]
    title = "Six things to check" if checks == found.checks else "Things to check"
    yield from _section(title, _check_lines(checks, width))

    def rows(items: Sequence[_Item], show: Callable[[_Item], Line]) -> Iterator[Line]:
        return (fit([("  ", ""), *cell], width) for cell in _shortened(items, show, verbose))

    def row(span: str | None) -> tuple[str, str]:
        return (f"#{run.by_id[span].row:<3} " if span in run.by_id and span else "     ", "dim")

    yield from _section("Hops", rows(found.hops, lambda hop: [row(hop.span), *_hop(hop)]))
    yield from _section(
        "Routes",
        rows(found.routes, lambda r: [row(r.span), (one_line(describe_route(r), 300), "")]),
    )
    yield from _section("Tool calls", rows(found.tool_calls, lambda c: [row(c.span), *_call(c)]))
    yield from _section(
        "Pauses and approvals", rows(found.pauses, lambda p: [row(p.span), *_pause(p)])
    )
    yield from _section("Hints", _signal_lines(found.hints, "dim", width, verbose))
    if span := run.by_id.get(found.span or ""):
        command = f"unspool show {labels.reference(run)} --span {span.row}"
        yield from ([], line(f"hint: to see #{span.row} in full, run `{command}`", "dim"))
    elif found.tool_calls and run.totals.model_calls and not found.why:
        command = f"unspool why {labels.reference(run)}"
        yield from ([], line(f"hint: to test what made the model act so, run `{command}`", "dim"))


def _section(title: str, body: Iterator[Line]) -> Iterator[Line]:
    for position, pieces in enumerate(body):
        if position == 0:
            yield from ([], line(title, "bold"))
        yield pieces


def _signal_lines(signals: list[Signal], style: str, width: int, verbose: bool) -> Iterator[Line]:
    totals, seen = Counter(signal.rule for signal in signals), Counter[str]()
    for signal in signals:
        seen[signal.rule] += 1
        if verbose or seen[signal.rule] <= _SIGNALS_PER_RULE:
            yield from wrap(("  ", ""), [(f"{signal.rule}: ", style), (signal.message, "")], width)
        elif seen[signal.rule] == totals[signal.rule]:
            more = totals[signal.rule] - _SIGNALS_PER_RULE
            yield line(f"  {signal.rule}: {more:,} more; -v shows them", "dim")


def _check_lines(checks: list[Check], width: int) -> Iterator[Line]:
    column = max((len(check.question) for check in checks), default=0) + 2
    for check in checks:
        question = check.question
        if width < column + 44:
            yield line(f"  {question}", "dim")
            yield from wrap((" " * 4, ""), line(check.answer), width)
            continue
        first, *rest = wrap((" " * (column + 2), ""), line(check.answer), width)
        yield [(f"  {question:<{column}}", "dim"), *first[1:]]
        yield from rest


def _shortened(
    items: Sequence[_Item], show: Callable[[_Item], Line], verbose: bool
) -> Iterator[Line]:
    hidden = len(items) - 2 * _ROWS_AT_EACH_END
    if verbose or hidden < 3:
        yield from map(show, items)
        return
    yield from map(show, items[:_ROWS_AT_EACH_END])
    yield line(f"… {plural(hidden, 'row')} hidden; -v shows them", "dim")
    yield from map(show, items[-_ROWS_AT_EACH_END:])


def _hop(hop: Hop) -> Line:
    inside = f"{one_line(hop.agent, 40)} · " if hop.agent and hop.agent != hop.name else ""
    return [
        glyph(hop.status),
        (f" {hop.hop}. {inside}{one_line(hop.name, 40)}: ", ""),
        (hop.summary, "dim"),
    ]


def _call(call: ToolCall) -> Line:
    outcome = call.error or call.result
    state = "" if outcome or call.status == "ok" else call.status
    state = "seems to have failed" if call.guessed else state
    remark = f"retry: {call.retry}" if call.retry else state
    return [
        labels.GUESSED if call.guessed else glyph(call.status),
        (f" {call_preview(call.name, call.input)}", ""),
        (f" ({remark})" if remark else "", glyph(call.status)[1]),
        (
            f" → {outcome}" if outcome else "",
            "yellow" if call.guessed else "red" if call.error else "dim",
        ),
    ]


def _pause(pause: Pause) -> Line:
    asked = "" if pause.payload is None else f" {preview(pause.payload)}"
    word = "with" if pause.kind == "pause" else "by"
    answer = "" if pause.answer is None else f" {word} {preview(pause.answer)}"
    style = "blue" if pause.outcome == "waiting" else "dim"
    return [(f"{pause.kind}: {pause.reason}{asked}", ""), (f" → {pause.outcome}{answer}", style)]
