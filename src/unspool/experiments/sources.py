"""Which span produced a piece of a request."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, records, reply_of
from unspool.experiments.decisions import said_in
from unspool.experiments.pieces import is_a_sentence
from unspool.experiments.texts import Text
from unspool.model.runs import Span
from unspool.providers.loose import dumped, leaves, parsed


def source_of(facts: Facts, call: Span, text: Text, piece: str) -> Span | None:
    """None for the user's words, and for what the program wrote outside any agent."""
    earlier = [m for m in reversed(facts.models) if m.started <= call.started and m is not call]
    if text.role == "result":
        return _of_a_result(facts, earlier, text, piece)
    if text.role in ("assistant", "arguments"):
        return next((model for model in earlier if _said(model, piece)), None)
    if is_a_sentence(piece) and text.role != "description":
        # A model that was sent this very message has only quoted it.
        writers = (m for m in earlier if _said(m, piece) and text.value not in _messages_of(m))
        if found := next(writers, None) or _found_by(facts, call, piece):
            return found
    agents = (span for span in facts.run.ancestors(call) if span.kind == "agent")
    return None if text.role == "user" else next(agents, None)


def _of_a_result(facts: Facts, earlier: list[Span], text: Text, piece: str) -> Span | None:
    """The tool, or the model that answered inside it."""
    before = set(earlier)
    named = [r for r in reversed(facts.requests) if r.model in before and r.name == text.tool]
    # Ids may be missing, repeated or made anew, so the result itself has the last word.
    named.sort(key=lambda r: (r.part.id != text.call_id, not _gave(r.answer, piece)))
    if not named:
        return None
    asker, tool = named[0].model, named[0].answer
    inner = (m for m in earlier if m.started > asker.started and _lies_in(m, tool))
    return next((model for model in inner if _said(model, piece)), tool)


def _lies_in(model: Span, tool: Span | None) -> bool:
    return tool is None or tool.started <= model.started <= (tool.ended or model.started)


def _found_by(facts: Facts, call: Span, piece: str) -> Span | None:
    """A search or a tool whose result the program has put in a message."""
    for note in reversed(facts.notes("context")):
        items = (str(item.get("content")) for item in records(note.data.get("items")))
        if note.time <= (call.ended or call.started) and any(piece in item for item in items):
            return facts.span(note.span)
    spans = (span for span in reversed(facts.run.spans) if span.started <= call.started)
    calls = (span for span in spans if span.kind in ("tool", "retrieval", "http", "command"))
    return next((span for span in calls if _gave(span, piece)), None)


def _gave(span: Span | None, piece: str) -> bool:
    output = span and span.output
    return any(piece in str(each) for each in (dumped(output), *leaves(parsed(output))))


def _said(model: Span, piece: str) -> bool:
    return piece in said_in(reply_of(model))


def _messages_of(model: Span) -> Iterator[str | None]:
    for message in model.call.prompt.messages if model.call else ():
        yield from (part.text for part in message.parts)
