"""The content of one span: in brief under its row (`show -v`), or in full (`show --span`)."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from unspool.analysis.context_window import Window, window_of
from unspool.analysis.conversations import Conversations, reading_of
from unspool.analysis.facts import Facts
from unspool.analysis.told import Telling, Told
from unspool.model.commands import command_in
from unspool.model.keys import Attr
from unspool.model.messages import Message, Part
from unspool.model.runs import ModelCall, Run, Span
from unspool.model.text import one_line, plural
from unspool.model.wording import call_preview, media_preview, preview, without_blobs
from unspool.providers.loose import obj
from unspool.views.printed import with_output_joined
from unspool.views.terminal import labels, words
from unspool.views.terminal.files import change_lines, shown_changes
from unspool.views.terminal.lines import Line, line
from unspool.views.terminal.notes import note_lines

_BRIEF = 400
_BAR = 20


def brief_lines(span: Span) -> Iterator[Line]:
    """For a model call, only what it was told since its last answer."""
    if span.call is None:
        content = {
            key: span.attrs.get(key) for key in (Attr.INSTRUCTIONS, Attr.TOOLS, Attr.HANDOFFS)
        }
        for name, value in {**content, "input": span.input, "output": span.output}.items():
            if value not in (None, []):
                yield _field(name, preview(value, _BRIEF))
        return
    prompt = span.call.prompt
    answered = [n for n, message in enumerate(prompt.messages) if message.role == "assistant"]
    earlier = answered[-1] + 1 if answered else 0
    if earlier:
        yield line(f"({plural(earlier, 'earlier message')})", "dim")
    elif prompt.tools:
        yield _field("tools", preview(", ".join(tool.name for tool in prompt.tools), _BRIEF))
    for message in [*prompt.messages[earlier:], *span.call.reply.messages]:
        for part in message.parts:
            yield _field(one_line(message.role, 20), _part_in_brief(part))


def _part_in_brief(part: Part) -> str:
    if part.type in ("tool_call", "hosted_tool"):
        result = f" → {preview(part.text, _BRIEF)}" if part.text else ""
        return call_preview(part.name, part.arguments, _BRIEF) + result
    if part.is_media:
        return media_preview(part)
    text = preview(part.arguments if part.text is None else part.text, _BRIEF)
    return text if part.type in ("text", "tool_result") else f"[{one_line(part.type)}] {text}"


def _field(name: str, text: str) -> Line:
    return [(f"{name}: ", "dim"), (text, "")]


def span_lines(run: Run, span: Span) -> Iterator[Line]:
    symbol, style = labels.mark(span)
    status = span.status if span.guessed_error is None else "seems to have failed"
    yield line(f"{symbol} row {span.row} · {labels.title(span)} · {status}", f"bold {style}")
    yield from (_field(name, text) for name, text in _facts(run, span) if text)
    if error := span.error:
        causes = [f"caused by {cause}" for cause in error.causes]
        story = [str(error), *([f"at {error.where}"] if error.where else []), *causes]
        yield from _section("error", [*_text("\n".join(story), "red"), *_text(error.traceback)])
    if told := Telling(Facts(run)).of(span):
        yield from _section("what the model was told", _told_lines(told))
    if span.call:
        yield from _model_sections(run, span, span.call)
    elif span.kind == "command":
        yield from _command_sections(span)
    else:
        yield from _section("input", _text(span.input))
        yield from _section("output", _text(span.output))
    notes = with_output_joined([note for note in span.notes if note.kind != "file"])
    yield from _section("notes", (x for note in notes for x in note_lines(note, full=True)))
    below = sorted((note for each in span.walk() for note in each.notes), key=lambda n: n.time)
    changes = shown_changes(below, full=True)
    yield from _section("files", (x for each in changes for x in change_lines(each, full=True)))
    yield from _section("attributes", _text(span.attrs or None))


def _told_lines(told: Told) -> Iterator[Line]:
    yield line(told.remark or f"in row {told.row}{'' if told.text else ': an empty text'}", "dim")
    yield from _text(told.text or None)


def _command_sections(span: Span) -> Iterator[Line]:
    given, output = obj(span.input), obj(span.output)
    yield from _section("command", _text(command_in(span.input) or None))
    yield from _section("folder", _text(given.get("cwd")))
    yield from _section("input", _text(given.get("input")))
    for name in ("stdout", "stderr"):
        yield from _section(name, _text(output.get(name) or None))


def _facts(run: Run, span: Span) -> Iterator[tuple[str, str]]:
    yield "id", f"{one_line(span.id)} in run {run.short_id}"
    above = [labels.title(ancestor) for ancestor in run.ancestors(span)]
    yield "in", " → ".join(["…"] * (len(above) > 8) + above[:8][::-1])
    yield "started", words.moment(span.started)
    yield "took", labels.took(run, span)
    if not labels.began_here(span) and (origin := run.by_id.get(span.origin or "")):
        yield "cause", f"row {origin.row}, {labels.title(origin)}"
    yield "inferred", "from the messages around it" if span.inferred else ""
    if call := span.call:
        yield "model", one_line(" from ".join(filter(None, [call.model, call.provider])), 200)
        yield "first token", words.duration(call.first_token_s)
        yield "finish reason", one_line(call.reply.finish_reason or "")
        yield "reasoning", plural(n, "token") if (n := call.usage.reasoning_tokens) else ""
        yield "usage unknown", one_line(call.usage_missing or "", 200)
    yield "usage", " · ".join(words.usage_phrases(span.totals))


def _window_lines(window: Window) -> Iterator[Line]:
    cached = "" if window.cached is None else f", {window.cached:,} of them cached"
    if window.counted:
        yield line(f"{plural(window.tokens, 'token')}{cached}; the parts are estimates", "dim")
    else:
        yield line("the provider stated no count, so all of these are estimates", "dim")
    for share in window.shares:
        part = share.tokens / window.tokens
        bar = "█" * round(part * _BAR) or "▏"
        figures = f"{share.title:<17}{f'~{share.tokens:,}':>9} {part:>4.0%} "
        remarks = [f"~{share.cached:,} cached" if share.cached else "", share.remark or ""]
        remark = one_line("; ".join(filter(None, remarks)), 120)
        yield [(figures, ""), (f"{bar:<{_BAR}} " if remark else bar, "cyan"), (remark, "dim")]


def _model_sections(run: Run, span: Span, call: ModelCall) -> Iterator[Line]:
    prompt = call.prompt
    new = Conversations(run).new_messages(span, prompt.messages)
    reading = reading_of(prompt.messages, new)
    earlier = sorted({*range(len(prompt.messages))} - {*reading.latest, *reading.system})
    is_changed = not {*reading.system}.isdisjoint(new or ())
    yield from _section("reply", (x for m in call.reply.messages for x in _message(m)))
    for title, positions in (
        (reading.title.lower(), reading.latest),
        ("system prompt" + " (changed)" * is_changed, reading.system),
        ("earlier messages", earlier),
    ):
        numbered = (x for at in positions for x in _message(prompt.messages[at], at + 1))
        yield from _section(title, numbered)
    if window := window_of(span, prompt):
        yield from _section("what is in the context", _window_lines(window))
    offered = (_field(one_line(t.name), preview(t.description or "", 200)) for t in prompt.tools)
    yield from _section("tools offered", offered)
    yield from _section("settings", _text(prompt.settings or None))


def _message(message: Message, number: int | None = None) -> Iterator[Line]:
    yield [(one_line(message.role, 20), "cyan"), (f" · message {number}" if number else "", "dim")]
    for position, part in enumerate(message.parts):
        if position and part.type == "text":  # Every other part begins with its type.
            yield []
        yield from ([("  ", ""), *pieces] for pieces in _part_in_full(part))


def _part_in_full(part: Part) -> Iterator[Line]:
    if part.is_media:
        yield line(media_preview(part))
        return
    if part.type != "text":
        tags = [part.type.replace("_", " "), part.name, part.id, "error" if part.is_error else ""]
        yield line(f"[{' '.join(one_line(tag) for tag in tags if tag)}]", "dim")
    yield from _text(part.arguments)
    yield from _text(part.text, "dim" if part.type == "reasoning" else "")


def _text(value: Any, style: str = "") -> Iterator[Line]:
    if value is None:
        return
    if not isinstance(value, str):
        try:
            value = json.dumps(value, indent=2, ensure_ascii=False, default=str)
        except RecursionError:
            value = preview(value, _BRIEF)
    for text in without_blobs(value).replace("\r\n", "\n").removesuffix("\n").split("\n"):
        yield line(text, style)


def _section(name: str, body: Iterable[Line]) -> Iterator[Line]:
    for position, pieces in enumerate(body):
        if position == 0:
            yield from ([], line(name, "bold"))
        yield [("  ", ""), *pieces]
