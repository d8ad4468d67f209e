"""What happened to a run, in a sentence or two, and the span where the trouble began."""

from __future__ import annotations

from http import HTTPStatus

from unspool.analysis.commands import is_handled, last_words
from unspool.analysis.explain.story import pauses
from unspool.analysis.facts import Facts, label, quote, reply_of
from unspool.analysis.replays import eval_result
from unspool.analysis.signals import Signal
from unspool.analysis.tool_results import gist
from unspool.model.keys import Info
from unspool.model.logs import log_line, more_logged
from unspool.model.runs import Span
from unspool.model.text import one_line, plural
from unspool.model.wording import failures
from unspool.providers.loose import obj

_FEW_ERRORS = 3

Verdict = tuple[str, Span | None]


def verdict(facts: Facts, signals: list[Signal]) -> Verdict:
    status = facts.run.status
    if status == "failed":
        text, span = _failed(facts, signals)
    elif status in ("running", "interrupted", "cancelled", "paused"):
        text, span = _stopped(facts)
    else:
        return _finished(facts, signals)
    # The signals that repeat the first sentence add nothing.
    others = [s for s in signals if s.rule != "turn_limit" and s.message not in text]
    if others:
        text += f" Before that, {_sentence(others[0].message)}"
        span = span or _began(facts, others[0])
    return text, span


def _failed(facts: Facts, signals: list[Signal]) -> Verdict:
    run = facts.run
    origin = facts.span(run.origin)
    error = (origin.error if origin else None) or run.error
    quoted = quote(gist(str(error))) if error else f"exit status {run.exit_code}"
    if error and error.where:
        quoted += f" ({error.where})"
    if error and error.causes and error.causes[-1] not in quoted:
        joint = " It was caused by" if quoted.endswith(".") else ", caused by"
        quoted += f"{joint} {quote(error.causes[-1])}"
    tripped = [signal for signal in signals if signal.rule == "guardrail_tripped"]
    if tripped and error and "guardrail" in str(error).lower():
        text = f"The run failed because {tripped[-1].message}: {quoted}"
        return _sentence(text), facts.span(tripped[-1].span)
    if origin:
        text = _sentence(f"The run failed at {_placed(origin)}: {quoted}") + _printed(origin)
    elif error is None and run.exit_code is None:
        text = "The run failed, and recorded no error."
    else:
        text = _sentence(f"The program failed outside any recorded call: {quoted}")
    last = max(origin.walk() if origin else run.spans, key=lambda s: s.started, default=None)
    if last is None or not is_handled(last):
        return text, origin
    text += _sentence(f" The last call before that, {label(last)}, failed with {last.error}")
    # An error of the program's own says more than a command that may have nothing to do with it.
    return text + _printed(last), origin or (None if error else last)


def _printed(span: Span) -> str:
    words = last_words(span) if span.kind == "command" else ""
    return f' Its last line was "{words}".' if words else ""


def _stopped(facts: Facts) -> Verdict:
    run = facts.run
    innermost = [
        span
        for span in run.spans
        if span.status == run.status and all(c.status != run.status for c in span.children)
    ]
    span = innermost[-1] if innermost else None
    place = f" in {_placed(span)}" if span else ""
    if span and span.kind == "tool" and span.input:
        place += f", called with {one_line(span.input)}"
    if run.status == "running":
        return f"The run is still going{place}.", span
    if run.status == "cancelled":
        return f"The run was cancelled{place}.", span
    if run.status == "paused":
        waiting = [pause for pause in pauses(facts) if pause.outcome == "waiting"]
        asks = f": {waiting[-1].reason} {quote(waiting[-1].payload or '')}" if waiting else ""
        return _sentence(f"The run is paused{place}, and waits for a person{asks}"), span
    cause = f"it was ended by {run.signal}" if run.signal else "its process died"
    return f"The run was interrupted{place}: {cause}.", span


def _finished(facts: Facts, signals: list[Signal]) -> Verdict:
    run = facts.run
    if result := eval_result(run):
        return f"This is {one_line(result, 240)}. Each case has a run of its own.", None
    if not signals:
        if run.status == "warning" and (span := facts.span(run.origin)):
            detail = quote(str(span.error)) if span.error else f"its status is {span.status}"
            return _sentence(f"The run finished, with a warning at {label(span)}: {detail}"), span
        calls = plural(run.totals.model_calls, "model call")
        tools = plural(run.totals.tool_calls, "tool call")
        if remark := _remark(facts):
            return _sentence(f"The run finished after {calls} and {tools}. {remark}"), None
        return f"The run finished with no sign of trouble, after {calls} and {tools}.", None
    first, totals = signals[0], run.totals
    count = ""
    if first.rule == "tool_error" and totals.tool_errors > _FEW_ERRORS:
        # In a long run, early failures are mostly worked around.
        alike = [s for s in signals if s.rule == first.rule and _is_as_grave(s, first)]
        first, failed = alike[-1], failures(totals.tool_errors, totals.guessed_errors)
        count = f" Of its {plural(totals.tool_calls, 'tool call')}, {failed}."
    span = _began(facts, first)
    text = _sentence(f"The run finished, but {first.message}") + count
    claim = next((s for s in signals[1:] if s.rule == "claimed_success"), None)
    # That of a later request has nothing to do with it.
    is_same_request = not (span and span.agent) or span in run.roots[-1].walk()
    answer = reply_of(facts.models[-1]).text if facts.models and is_same_request else ""
    if claim:
        text += f' The model then claimed success: "{one_line(claim.evidence["reply"], 120)}"'
    elif answer and first.evidence.get("recovered") is False:
        text += f' Its last answer was "{one_line(answer, 120)}"'
    return text, span


def _is_as_grave(one: Signal, other: Signal) -> bool:
    keys = "recovered", "guessed", "refused"
    return all(one.evidence.get(key) == other.evidence.get(key) for key in keys)


def _remark(facts: Facts) -> str | None:
    """What may be trouble, though nothing was seen to fail."""
    status = obj(facts.run.info.get(Info.REQUEST)).get("status")
    if isinstance(status, int) and status >= HTTPStatus.BAD_REQUEST:
        return f"The service answered {status}"
    if logs := facts.notes("log"):
        first = f'"{log_line(logs[0].data, 120)}"'
        return f"It logged {first}" + more_logged(facts.run, len(logs) - 1)
    return None


def _began(facts: Facts, signal: Signal) -> Span | None:
    span = facts.span(signal.span)
    return facts.origin(span) if span else None


def _placed(span: Span) -> str:
    inside = span.agent not in (None, "agent") and span.kind != "agent"
    return f"{label(span)} of agent {one_line(span.agent, 60)}" if inside else label(span)


def _sentence(text: str) -> str:
    text = text.rstrip()
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."
