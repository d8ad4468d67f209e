"""From a `SPAN` and `--text` to the model call that decided, and its decision."""

from __future__ import annotations

from typing import NamedTuple

from unspool.analysis.effects import Effects
from unspool.analysis.facts import Facts, Request, label, reply_of
from unspool.experiments.decisions import CallOf, Decision, Saying, holds, said_in
from unspool.model.errors import UnspoolError
from unspool.model.messages import Part
from unspool.model.runs import Span
from unspool.model.text import one_line
from unspool.settings import Settings

_CALLS = ("tool", "handoff", "retrieval", "command", "http")


class Question(NamedTuple):
    span: Span
    call: Span
    decision: Decision


def question_in(
    facts: Facts, reference: str | int | None, text: str | None, settings: Settings
) -> Question:
    run = facts.run
    if not facts.models or not any(map(facts.has_content, facts.models)):
        hint = (
            "record it with `unspool run`: without --no-content, in most languages with --gateway"
        )
        raise UnspoolError(f"run {run.short_id} holds no model call's messages", hint=hint)
    span = None if reference is None else run.span(reference)
    if span is not None and span.kind in _CALLS:
        question = _about_a_call(facts, span)
        return question if text is None else _about_words([question.call], text)
    inside = set(span.walk()) if span else set(run.spans)
    models = [model for model in facts.models if model in inside]
    if span is not None and not models:
        hint = f"name a tool call, a handoff or a model call from `unspool show {run.short_id}`"
        raise UnspoolError(f"no model decided anything in {label(span)}", hint=hint)
    if text is not None:
        return _about_words(models, text)
    effects = Effects([run], settings.read_only_tools, settings.allow_writes)
    requests = [request for request in facts.requests if request.model in inside]
    answered = [request for request in requests if request.answer]
    actions = [each for each in answered if each.answer and effects.is_action(each.answer)]
    if last := (actions or answered or requests)[-1:]:
        return _asked_for(last[0])
    if tools := [tool for tool in facts.spans("tool") if tool in inside]:
        return _about_a_call(facts, [*tools, *filter(effects.is_action, tools)][-1])
    raise UnspoolError(
        f"{label(span) if span else f'run {run.short_id}'} called no tool",
        hint='to ask why a reply holds some words, add --text "WORDS"',
    )


def _asked_for(request: Request) -> Question:
    return Question(request.answer or request.model, request.model, CallOf.of(request.part))


def _about_a_call(facts: Facts, span: Span) -> Question:
    answers = {request.answer: request for request in facts.requests}
    around = [each for each in facts.run.ancestors(span) if each.kind == "tool"]
    for each in (span, *around[: span.kind not in ("tool", "handoff")]):
        if each in answers:
            return _asked_for(answers[each])
    if earlier := [model for model in facts.models if model.started <= span.started]:
        model = earlier[-1]
        unanswered = [r for r in facts.requests_in[model.id] if r.answer is None]
        if span.kind == "handoff" and unanswered:
            return _asked_for(unanswered[0])._replace(span=span)
        # The program has read the call out of the reply's text.
        if holds(said := said_in(reply_of(model)), span.name):
            ids = CallOf.of(Part("tool_call", arguments=span.input)).ids
            stated = sorted({value for _, value in ids if holds(said, value)})
            return Question(span, model, Saying((span.name, *stated)))
    raise UnspoolError(
        f"no recorded model call asked for {label(span)}",
        hint='name the model call that led to it, and add --text "WORDS OF ITS REPLY"',
    )


def _about_words(models: list[Span], text: str) -> Question:
    if not text.strip():
        raise UnspoolError("--text has no words", hint='write it as --text "cannot refund"')
    apart = [Saying(tuple(words))] if all(map(str.isalnum, words := text.split())) else []
    for decision in (Saying((text.strip(),)), *apart):
        if found := [model for model in models if decision.is_in(reply_of(model))]:
            return Question(found[-1], found[-1], decision)
    whose = f"the reply of {label(models[0])} does not hold" if not models[1:] else "no reply holds"
    raise UnspoolError(f'{whose} "{one_line(text)}"', hint="give words as they stand in the reply")
