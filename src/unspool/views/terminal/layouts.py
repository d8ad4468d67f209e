"""A run in the layouts beside the tree: table, timeline, steps and plain."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.commands import name_of
from unspool.analysis.timing import cut_off_at
from unspool.model.keys import Attr
from unspool.model.runs import Run, Span
from unspool.model.text import one_line
from unspool.model.wording import preview
from unspool.views.plumbing import is_plumbing
from unspool.views.printed import with_output_joined
from unspool.views.terminal import labels, words
from unspool.views.terminal.lines import Line, columns, fit, line, wrap
from unspool.views.terminal.notes import note_lines
from unspool.views.terminal.tree import FIGURE_HEADS, MAX_INDENT, details


def table_lines(run: Run, width: int, verbose: bool) -> Iterator[Line]:
    """One line for each span."""
    heads = (">#", "id", "status", "kind", "*name", "*agent", "replay", ">start", *FIGURE_HEADS)
    rows: list[list[Line | str]] = []
    for span in run.walk():
        symbol, style = labels.mark(span)
        error = labels.error_text(span.error) if span.error and labels.began_here(span) else ""
        rows.append(
            [
                labels.number(span),
                one_line(span.id) if verbose else "",
                line(f"{symbol} {span.status}", style),
                one_line(span.kind, 20),
                one_line(name_of(span), 120),
                one_line(span.agent or ""),
                preview(span.attrs.get(Attr.REPLAY) or "", 12),
                words.duration(max(0.0, span.started - run.started)),
                *labels.figures(run, span),
                line(error, "red"),
            ]
        )
    return columns((*heads, "*error"), rows, width)


def timeline_lines(run: Run, width: int, verbose: bool) -> Iterator[Line]:
    """A bar for each span on one time axis. A span with no end is shaded to the edge."""
    start = min((span.started for span in run.spans), default=run.started)
    ends = (max(span.ended or cut_off_at(run, span) or 0, span.started) for span in run.spans)
    end = max(ends, default=start)
    cells = max(12, width * 2 // 5)
    scale = cells / max(end - start, 1e-6)
    rows: list[list[Line | str]] = []
    for span in (span for span in run.walk() if verbose or not is_plumbing(run, span)):
        left = min(cells - 1, int((span.started - start) * scale))
        right = cells if span.ended is None else min(cells, round((span.ended - start) * scale))
        bar = ("░" if span.ended is None else "█") * (right - left) or "▏"
        style = labels.mark(span)[1] if span.status != "ok" else "dim" if span.children else ""
        indent = " " + "  " * min(span.depth, MAX_INDENT)
        name = labels.label(run, span) if verbose else line(labels.title(span))
        rows.append(
            [
                labels.number(span),
                [labels.mark(span), (indent, ""), *name],
                labels.took(run, span),
                [(" " * left, ""), (bar, style)],
            ]
        )
    axis = "0" + words.duration(end - start).rjust(cells - 1)
    return columns((">#", "*span", ">time", axis), rows, width)


def steps_lines(run: Run, width: int, verbose: bool) -> Iterator[Line]:
    """What happened, in order: each hop with its calls, without the spans that only enclose."""
    shown_hop = None
    for span in run.walk():
        below = list(details(span, verbose))
        if span.hop is None and span.children and span.kind in ("workflow", "agent") and not below:
            continue
        took = f"  {time}" if (time := labels.took(run, span)) else ""
        facts = (f"{took}  row {span.row}", "dim")
        if span.kind == "step" and span.hop is not None:
            agent = f"{one_line(span.agent)}: " if span.agent not in (None, span.name) else ""
            heading = f" hop {span.hop} · {agent}{one_line(span.name, 120)}"
            yield from [[]] if shown_hop else []
            yield [labels.mark(span), (heading, "bold"), facts]
            margin, shown_hop = "  ", span
        else:
            inside = shown_hop is not None and span.depth > shown_hop.depth
            margin = "  " if inside else ""
            text = [(margin, ""), labels.mark(span), (" ", ""), *labels.label(run, span)]
            yield [*fit(text, width - len(facts[0])), facts]
            margin += "    "
        for detail in below:
            yield from wrap((margin, ""), detail, width)
    for note in with_output_joined(run.notes):
        yield from note_lines(note, full=verbose)


def plain_lines(run: Run, width: int, verbose: bool) -> Iterator[Line]:
    """For logs and grep: every span on one line with its status in a word, whatever the width."""
    for span in run.walk():
        indent = "  " * min(span.depth, MAX_INDENT)
        yield [
            (f"{labels.number(span):>4} {span.status:<11} {indent}", ""),
            *progress_line(run, span),
        ]
        for detail in details(span, verbose):
            yield [(f"{'':17}{indent}  ", ""), *detail]
    for note in with_output_joined(run.notes):
        yield from note_lines(note, full=verbose)


def progress_line(run: Run, span: Span) -> Line:
    took, tokens_in, tokens_out, cost = labels.figures(run, span)
    usage = [f"{tokens_in} in", f"{tokens_out} out", cost] if span.call and cost else []
    figures = ", ".join(filter(None, [took, *usage]))
    return [*labels.label(run, span), (f" [{figures}]" if figures else "", "dim")]
