"""The causes of a run's trouble, each with an id that is the same in every run that it strikes.

One fault is one cause: an error counts once whether it was caught or fatal, and what only follows
from it, such as a repeated call or a false claim of success, is not counted beside it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from unspool.analysis.facts import Facts, is_turn
from unspool.analysis.signals import Signal
from unspool.model.foreign import derived_id
from unspool.model.runs import ErrorInfo, Span
from unspool.model.text import one_line

MOST_CAUSES = 50
_HOLE = "…"
_ERROR_RULES = ("tool_error", "caught_error")
_LOOP_RULES = {"repeated_call", "handoff_loop"}
# The evidence that tells two causes of one rule apart. The rest of a message is one run's data.
_TELLING_EVIDENCE = ("error", "problem", "key", "status")
_MOST_VALUES = 50

_STATUS_CODE = r"(?:\A|(?<=: )|(?i:code|status|http|error)\W{1,4})[45]\d\d(?![\w-]|\.\d)"
_STATUS_LINE = r"[45]\d\d(?= [A-Z][a-z])"
_JSON_PAIR_START = r"""["'][\w-]+["']: ?["']?"""
_QUOTED = r"""(?<!\w)(?P<mark>["'`])[^\s"'`]{1,80}(?: [^\s"'`]{1,40}){0,2}(?P=mark)(?!\w)"""
_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w"
_WITH_DIGIT = r"(?<![\w-])(?:[\w-]*\d[\w-]*(?:[.,:]\d[\w-]*)*|[a-f]{6,}\b|[A-F]{6,}\b)"
_VARYING = re.compile(
    f"(?P<kept>{_STATUS_CODE}|{_STATUS_LINE}|{_JSON_PAIR_START})|{_QUOTED}|{_ADDRESS}|{_WITH_DIGIT}"
)
_HOLES = re.compile(f"{_HOLE}(?:[ ,/]*{_HOLE})+")


@dataclass(frozen=True)
class Cause:
    """`kind` is `error`, `interrupted` or a signal's rule. `span` and `message` are this run's."""

    id: str
    kind: str
    title: str
    span: str | None
    message: str


def causes_of(facts: Facts, signals: list[Signal]) -> list[Cause]:
    """Each cause once, beginning with the one that ended the run."""
    found: dict[str, Cause] = {}
    for cause in (*_ending(facts, signals), *_signalled(facts, signals)):
        found.setdefault(cause.id, cause)
    return list(found.values())[:MOST_CAUSES]


def not_analysed(error: Exception) -> Cause:
    what = f"unspool failed to look for problems, with {type(error).__name__}"
    return _cause("error", None, what, f"{what}: {error}")


def _ending(facts: Facts, signals: list[Signal]) -> Iterator[Cause]:
    run, rules = facts.run, {signal.rule for signal in signals}
    if run.status == "interrupted":
        span = next((s for s in reversed(run.spans) if s.status == "interrupted"), None)
        how = f"ended by {run.signal}" if run.signal else "the process died"
        yield _cause("interrupted", span, how, how)
    if run.status != "failed":
        return
    origin = facts.span(run.origin)
    error = (origin and origin.error) or run.error
    tripped = "guardrail_tripped" in rules and "guardrail" in str(error).lower()
    looped = "turn_limit" in rules and rules & _LOOP_RULES
    if error is None:
        how = "failed with no error" if run.exit_code is None else f"exit status {run.exit_code}"
        yield _cause("error", origin, how, how)
    elif not (tripped or looped):
        yield _error(facts, origin, str(error), error)


def _signalled(facts: Facts, signals: list[Signal]) -> Iterator[Cause]:
    looped = any(signal.rule in _LOOP_RULES for signal in signals)
    for signal in signals:
        span = facts.span(signal.span)
        failed = span is not None and _has_failed(facts, span)
        if signal.rule in _ERROR_RULES or (failed and signal.rule in ("repeated_call", "retry")):
            origin = span and facts.origin(span)
            error = origin.error if origin and origin.status == "failed" else None
            returned = span and span.kind == "tool" and facts.tool_error(span)
            text = returned or error or signal.evidence.get("error") or "Error"
            yield _error(facts, origin, str(text), error)
        elif signal.rule == "turn_limit":
            # A limit that failed its span is counted as that error.
            if span and span.error and not (failed or looped):
                yield _error(facts, span, str(span.error), span.error)
        elif signal.rule != "claimed_success":
            told = next(filter(None, map(signal.evidence.get, _TELLING_EVIDENCE)), None)
            detail = "" if told is None else f": {_without_ids(str(told), facts, span)}"
            yield _cause(signal.rule, span, signal.rule.replace("_", " ") + detail, signal.message)


def _has_failed(facts: Facts, span: Span) -> bool:
    return span.status == "failed" or (span.kind == "tool" and bool(facts.tool_error(span)))


def _error(facts: Facts, span: Span | None, text: str, error: ErrorInfo | None) -> Cause:
    kind = error.type if error and text.startswith(error.type) else ""
    what = kind + _without_ids(text.removeprefix(kind), facts, span)
    return _cause(
        "error", span, what + (f" ({error.where})" if error and error.where else ""), text
    )


def _cause(kind: str, span: Span | None, what: str, message: str) -> Cause:
    title = one_line(f"{_place(span)}: {what}", 500)
    return Cause(
        derived_id(title)[:10], kind, title, span.id if span else None, one_line(message, 300)
    )


def _place(span: Span | None) -> str:
    if span is None:
        return "the program"
    if is_turn(span):
        return "a turn"
    name = one_line((span.call and span.call.model) or span.name, 80)
    if span.kind not in ("tool", "model"):  # A program may name its own spans after their data.
        name = re.sub(_WITH_DIGIT, _HOLE, name)
    kind = "span" if span.kind == "custom" else span.kind
    return f"{kind} {name.removeprefix(f'{kind} ')}"


def _without_ids(text: str, facts: Facts, span: Span | None) -> str:
    """A message without ids, numbers, short quotes and the arguments that it repeats."""
    text = " ".join(text.strip().partition("\nTraceback")[0][:1000].split())
    text = _VARYING.sub(lambda found: found["kept"] or _HOLE, text)
    given = [facts.run.meta, span.input if span and span.kind in ("tool", "retrieval") else None]
    for value in sorted(islice(_texts(given), _MOST_VALUES), key=len, reverse=True):
        if len(value) >= 3 and value in text:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", _HOLE, text)
    return one_line(_HOLES.sub(_HOLE, text), 200)


def _texts(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
