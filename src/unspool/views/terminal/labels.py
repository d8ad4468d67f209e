"""What one span says on its row, and the lines that open and close a view of a run."""

from __future__ import annotations

from collections.abc import Iterator
from shlex import quote

from unspool.analysis.build.status import is_trouble
from unspool.analysis.commands import first_words, name_of
from unspool.analysis.explain.verdict import verdict
from unspool.analysis.facts import Facts, names
from unspool.analysis.replays import replay_status
from unspool.analysis.signals import apply_rules
from unspool.analysis.timing import cut_off_at
from unspool.analysis.tool_results import gist
from unspool.model.keys import Attr, Info
from unspool.model.logs import request_line
from unspool.model.runs import ErrorInfo, Run, Span
from unspool.model.text import one_line, plural
from unspool.model.wording import arguments_preview, preview, texts_preview
from unspool.views.terminal import words
from unspool.views.terminal.lines import Line, glyph, line
from unspool.views.terminal.notes import note_lines

GUESSED = ("?", "yellow")
_PROBLEMS_SHOWN = 5
_STOPPED = ("paused", "cancelled", "running")
_NOTABLE_START_S = 1.0


def began_here(span: Span) -> bool:
    return span.origin in (None, span.id)


def mark(span: Span) -> tuple[str, str]:
    """Red is the span that failed, and yellow the ancestors that its error passed through."""
    if span.guessed_error is not None:
        return GUESSED
    symbol, style = glyph(span.status)
    return symbol, "yellow" if span.status == "failed" and not began_here(span) else style


def number(span: Span) -> str:
    return str(span.row) if span.numbered else ""


def title(span: Span) -> str:
    return f"{one_line(span.kind, 20)} {one_line(name_of(span), 120)}"


def label(run: Run, span: Span, with_hop: bool = True) -> Line:
    """The kind and name, then the state, then what it did: a narrow terminal cuts the last."""
    is_plain = span.status in ("ok", "running") and span.guessed_error is None
    style = "" if is_plain else mark(span)[1]
    hop = [f"hop {span.hop}"] * (with_hop and span.hop is not None)
    remarks = ", ".join([*hop, *_remarks(run, span)])
    pieces = [(f"{one_line(span.kind, 20)} ", "dim"), (_name(span), style)]
    state = (f" ({remarks})" if remarks else "", style or "dim")
    if span.kind == "tool":
        arguments = f"({arguments_preview(span.input, 60)})"
        return [*pieces, (arguments, style), state, (_outcome(span), "dim")]
    # In a session, each request of the user's starts the agent anew.
    if span.kind == "agent" and len(run.roots) > 1 and isinstance(asked := span.input, str):
        return [*pieces, state, (f' for "{preview(asked, 120)}"', "dim")]
    return [*pieces, state, (_outcome(span), "dim")]


def _name(span: Span) -> str:
    if span.kind == "handoff" and span.attrs.get(Attr.FROM) and span.attrs.get(Attr.TO):
        return f"{preview(span.attrs[Attr.FROM], 60)} → {preview(span.attrs[Attr.TO], 60)}"
    return one_line(name_of(span), 120)


def _remarks(run: Run, span: Span) -> Iterator[str]:
    origin = run.by_id.get(span.origin or "", span)
    if span.status in _STOPPED:
        # Its origin is of something that went wrong earlier, and not where it stands now.
        place = _stopped_in(span)
        yield span.status if place is span else f"{span.status}: see row {place.row}"
        if origin not in (span, place):
            yield f"warning: see row {origin.row}"
    elif origin is not span:
        yield f"{span.status}: see row {origin.row}"
    elif span.status != "ok" and not (span.status == "failed" and span.error):
        yield span.status
    if span.guessed_error is not None:
        yield "seems to have failed"
    if span.attrs.get(Attr.TRIGGERED):
        yield "tripped"
    if span.inferred:
        yield "inferred"
    if span.attrs.get(Attr.HOSTED):
        yield "hosted"
    if server := span.attrs.get(Attr.SERVER):
        yield f"on {preview(server, 40)}"
    if how := span.attrs.get(Attr.REPLAY):
        yield preview(how, 12)
    if span.attrs.get(Attr.RAN_AGAIN):
        yield "ran again"


def _stopped_in(span: Span) -> Span:
    while below := next((c for c in reversed(span.children) if c.status == span.status), None):
        span = below
    return span


def _outcome(span: Span) -> str:
    if span.call:
        reply = span.call.reply
        ending = reply.finish_reason
        odd = "" if ending in (None, "stop", "tool_calls") else f" [{preview(ending, 30)}]"
        if asked := [call.name or "?" for call in reply.tool_calls]:
            return f"{odd} → {one_line(', '.join(asked), 120)}"
        said = reply.text or reply.text_of("refusal")
        return f'{odd} "{preview(said, 120)}"' if said else odd
    if span.attrs.get(Attr.SUBGRAPH):
        return f" for {given}" if (given := texts_preview(span.input)) else ""
    if span.kind == "retrieval":
        query = span.input.get("query") if isinstance(span.input, dict) else span.input
        return f' "{preview(query)}"' if query else ""
    if span.kind == "http" and span.error is None and span.attrs.get(Attr.STATUS):
        return f" → {preview(span.attrs[Attr.STATUS], 12)}"
    if span.kind == "command":
        return f" → {printed}" if (printed := first_words(span)) else ""
    if span.kind == "tool" and span.error is None and span.output is not None:
        return f" → {preview(span.output)}"
    return ""


def destination(span: Span) -> str:
    """Where a step sent the run."""
    routes = [note.data.get("to") for note in span.notes if note.kind == "route"]
    return f" → {one_line(', '.join(names(routes[-1]))) or 'end'}" if routes else ""


def error_text(error: ErrorInfo, limit: int = 300) -> str:
    return preview(gist(str(error)), limit) + (
        f" ({one_line(error.where, 120)})" if error.where else ""
    )


def took(run: Run, span: Span) -> str:
    """For a span that never ended, its time until the run was cut off."""
    if (cut_off := cut_off_at(run, span)) is not None:
        return f"≥{words.duration(cut_off - span.started)}"
    return words.duration(span.duration_s)


def figures(run: Run, span: Span) -> list[str]:
    """Time, tokens in, tokens out and cost. `Σ` marks sums over the spans below."""
    tokens_in, tokens_out, cost = words.usage_cells(span.totals)
    summed = "Σ" if cost and span.totals.model_calls > bool(span.call and span.call.counted) else ""
    return [took(run, span), tokens_in, tokens_out, summed + cost]


def heading(run: Run) -> Iterator[Line]:
    """The verdict: how the run ended, and where its trouble began."""
    symbol, style = glyph(run.status)
    facts = [one_line(run.name), *(f"group {one_line(group, 40)}" for group in run.groups[:3])]
    if request := request_line(run):
        facts[:1] = [request] if request.startswith(facts[0]) else [facts[0], request]
    if run.signal or run.exit_code is not None:
        facts.append(one_line(run.signal or f"exit {run.exit_code}"))
    if run.replay_of:
        facts.append(f"{words.replay_word(replay_status(run))} of {one_line(run.replay_of)[:8]}")
    if run.info.get(Info.CONTENT) is False:
        facts.append("content not recorded")
    yield [
        (f"{symbol} run {run.short_id} {run.status}", f"bold {style}"),
        (f" · {' · '.join(facts)} · ", ""),
        (words.moment(run.started), "dim"),
    ]
    origin = run.by_id.get(run.origin or "")
    yield from _blamed(run, origin)
    if run.error and not (origin and origin.error and str(origin.error) == str(run.error)):
        yield line(f"  {error_text(run.error)}", "red")
    for problem in run.problems[:_PROBLEMS_SHOWN]:
        yield line(f"warning: {one_line(problem, 300)}", "yellow")
    if (more := len(run.problems) - _PROBLEMS_SHOWN) > 0:
        yield line(f"warning: {plural(more, 'more problem')}; `--format json` lists all", "yellow")


def _blamed(run: Run, origin: Span | None) -> Iterator[Line]:
    """First the span that `explain` leads with, then the one that the rows point to."""
    facts = Facts(run)
    signals = apply_rules(facts, hints=False) if run.status in ("ok", "warning") else []
    lead = None if run.status == "running" else verdict(facts, signals)[1]
    if signals and (lead is None or lead.status == "ok"):
        yield line(f"  signal {signals[0].rule}: {one_line(signals[0].message, 300)}", "yellow")
        lead = None
    for span in dict.fromkeys(filter(None, (lead, origin))):
        yield line(f"  row {span.row}, {title(span)}: {_why(span)}", mark(span)[1])
    if signals and run.status == "ok":
        yield line(f"  hint: to see why, run `unspool explain {reference(run)}`", "dim")


def _why(origin: Span) -> str:
    if origin.error:
        return error_text(origin.error)
    pauses = (n for n in reversed(origin.notes) if n.kind == "pause" and origin.status == "paused")
    if note := next(pauses, None) or next(filter(is_trouble, origin.notes), None):
        return "".join(text for text, _ in next(note_lines(note, full=False)))
    return "tripped" if origin.attrs.get(Attr.TRIGGERED) else origin.status


def summary(run: Run) -> Iterator[Line]:
    """The totals, then the next command."""
    yield []
    yield line(words.totals_line(run))
    split = words.time_split(run.model_s, run.tool_s)
    if (
        run.spans
        and run.duration_s
        and (wait := run.spans[0].started - run.started) >= _NOTABLE_START_S
    ):
        split += f" · {words.duration(wait)} before the first span"
    yield line(f"{plural(len(run.spans), 'span')} · {split}", "dim")
    reasons = {s.call.usage_missing for s in run.spans if s.call and s.call.counted}
    for reason in sorted(filter(None, reasons))[:3]:
        yield line(f"usage unknown: {one_line(reason, 200)}", "dim")
    if run.status == "running":
        yield line(f"hint: to watch it, run `unspool show {reference(run)} --follow`", "dim")
    elif run.status != "ok":
        yield line(f"hint: to see why, run `unspool explain {reference(run)}`", "dim")


def reference(run: Run) -> str:
    """What to type for this run: its id if it is in a store, else its file."""
    if run.path is None:
        return quote(str(run.info.get(Info.SOURCE) or run.short_id))
    return run.short_id if run.path.parent.parent.name == "runs" else quote(str(run.path))
