"""Import one of unspool's own run files, such as one that a colleague sent."""

from __future__ import annotations

import codecs
from dataclasses import asdict
from typing import Any

import msgspec

from unspool.analysis.load import from_bytes
from unspool.exchange.storing import Imported, Intake
from unspool.exchange.writing import run_bytes
from unspool.model.foreign import ForeignNote, ForeignRun, ForeignSpan
from unspool.model.runs import ErrorInfo, Note, Run, Span
from unspool.recorder.compose import Composer
from unspool.recorder.settings import Settings
from unspool.store.reader import LineParser

_MASK = b"[REDACTED:"
_FOR_REPLAY_ONLY = ("signature", "open_ended")


def import_own(data: bytes, source: str, intake: Intake) -> Imported:
    """The same bytes, so that it still replays; but rewritten if it holds anything to mask."""
    LineParser(source).feed(data.lstrip().partition(b"\n")[0] + b"\n")
    run = from_bytes(data, prices={})
    if intake.find(run.id, None):
        return Imported(run.id, run.name, source, "unspool", 0, new=False)
    if _has_more_to_mask(data, run, intake.settings):
        data = run_bytes(as_foreign(run), intake.settings)
        run = from_bytes(data, prices={})
    intake.create(run.id, run.started, data.removeprefix(codecs.BOM_UTF8).strip() + b"\n")
    return Imported(run.id, run.name, source, "unspool", len(run.spans), new=True)


def _has_more_to_mask(data: bytes, run: Run, settings: Settings) -> bool:
    if not settings.content:
        return run.info.get("content") is not False
    composer = Composer(settings)
    # A streamed secret may lie across lines, so replies are checked whole as well.
    replies = (span.output for span in run.spans if span.call and span.call.streamed)
    lines = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    for text in (*filter(bytes.strip, lines), *map(msgspec.json.encode, replies)):
        try:
            value = msgspec.json.decode(text)
        except (ValueError, RecursionError):
            value = text.decode(errors="replace")
        masked, _ = composer.clean({"type": "value", "data": value})
        if msgspec.json.encode(masked).count(_MASK) > text.count(_MASK):
            return True
    return False


def as_foreign(run: Run) -> ForeignRun:
    """A run as readers see it, without the HTTP exchanges that a replay needs."""
    info = {name: value for name, value in run.info.items() if name not in _FOR_REPLAY_ONLY}
    info |= {"imported": "unspool", "groups": run.groups}
    ends = (span.ended or span.started for span in run.spans)
    ended = (
        max(ends, default=run.started) if run.duration_s is None else run.started + run.duration_s
    )
    exit = {
        "time": ended,
        "status": run.status if run.status in ("failed", "cancelled", "interrupted") else "ok",
        "error": _error(run.error),
        "data": {"code": run.exit_code, "signal": run.signal},
    }
    spans = [_span(span) for span in run.spans]
    return ForeignRun(run.id, run.name, spans, info, _notes(run.notes), exit, started=run.started)


def _span(span: Span) -> ForeignSpan:
    attrs = dict(span.attrs)
    if call := span.call:
        stated = {
            "model": call.model,
            "provider": call.provider,
            "usage": msgspec.to_builtins(call.usage) or None,
            "cost_usd": call.cost_usd,
            "first_token_s": call.first_token_s,
            "finish_reason": call.reply.finish_reason,
            "streamed": call.streamed or None,
        }
        attrs |= {name: value for name, value in stated.items() if value is not None}
    return ForeignSpan(
        *(span.id, span.parent, span.kind, span.name, span.started, span.ended),
        input=span.input,
        output=span.output,
        status=span.status,
        error=_error(span.error),
        attrs=attrs,
        notes=_notes(span.notes),
    )


def _notes(notes: list[Note]) -> list[ForeignNote]:
    return [ForeignNote(note.kind, note.time, note.data) for note in notes]


def _error(error: ErrorInfo | None) -> dict[str, Any] | None:
    return {name: value for name, value in asdict(error).items() if value} if error else None
