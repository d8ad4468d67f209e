"""An eval's result as one table."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from unspool.evals.result import Evaluation
from unspool.evals.suites import CASES_FILE, free_arguments_line
from unspool.model.events import SHORT_ID
from unspool.model.text import one_line, printable
from unspool.model.wording import duration
from unspool.views import evaluation as words
from unspool.views.terminal.lines import Line, columns, line, wrap

_LOOKS = {
    "worse": ("✗", "red"),
    "error": ("!", "yellow"),
    "better": ("✓", "green"),
    "changed": ("~", "cyan"),
    "same": ("=", "dim"),
}
_REASONS_SHOWN = 4


def evaluation_lines(evaluation: Evaluation, width: int, where: str = "") -> Iterator[Line]:
    """`where` is what a command needs in order to find the store."""
    cases = words.in_order(evaluation)
    title = f"eval {one_line(evaluation.suite)} · {evaluation.summary}"
    yield from wrap(("", ""), line(title, "bold"), width)
    rows: list[list[Line | str]] = [
        [
            [(f"{_LOOKS[case.result][0]} {words.result_words(case)}", _LOOKS[case.result][1])],
            one_line(case.name),
            case.runs[0][:SHORT_ID] if case.runs else "",
            *words.changes(case.before, case.after),
        ]
        for case in cases
    ]
    table = columns(["result", "*case", "run", ">cost", ">tokens", ">time"], rows, width)
    yield from ([], next(table))
    for case, row in zip(cases, table, strict=True):
        yield row
        for reason in case.reasons[:_REASONS_SHOWN]:
            yield from wrap(("    ", ""), line(one_line(reason, 500), "dim"), width)
        if (more := len(case.reasons) - _REASONS_SHOWN) > 0:
            yield line(f"    … {more} more, which --json lists", "dim")
    yield []
    if phrases := words.totals_phrases(evaluation):
        yield from wrap(("", ""), line(" · ".join(phrases)), width)
    if left_out := words.left_out_words(evaluation):
        yield from wrap(("", ""), line(left_out, "dim"), width)
    yield line(f"{words.spending_words(evaluation)} · took {duration(evaluation.duration_s)}")
    if evaluation.stopped:
        yield line(f"stopped early: {one_line(evaluation.stopped, 300)}", "yellow")
    if evaluation.free_arguments:
        yield line(
            f"hint: if their wording is free, put this above the first case in {CASES_FILE}:"
        )
        yield line(printable(free_arguments_line(evaluation.free_arguments)))
    for case in (case for case in cases if case.runs and case.kept_file):
        if case.result != "same" and not case.accepted:
            runs = f"{shlex.quote(str(case.kept_file))} {case.runs[0][:SHORT_ID]}{where}"
            yield line(f"hint: to see where they part, run `unspool diff {runs}`")
        break
