"""What every reader says of a `log` note, and of the request that a service's run answered."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from unspool.model.keys import Info
from unspool.model.runs import ErrorInfo, Note, Run, error_from
from unspool.model.text import one_line


def logged_exception(note: Note) -> ErrorInfo | None:
    """One that was logged as an error. A line alone is no evidence that anything failed."""
    is_error = note.kind == "log" and note.data.get("level") == "error"
    return error_from(note.data.get("error")) if is_error and not _is_tidying(note) else None


def _is_tidying(note: Note) -> bool:
    """Healthy programs log these when they leave a stream early."""
    logger, text = str(note.data.get("logger")), str(note.data.get("text"))
    is_closing = logger == "asyncio" and "closing of asynchronous generator" in text
    return is_closing or logger == "opentelemetry.context"


def log_line(data: dict[str, Any], limit: int) -> str:
    """Its text, and its exception unless the text has that."""
    text, error = str(data.get("text") or ""), error_from(data.get("error"))
    is_told = error is None or (bool(error.message) and error.message in text)
    parts = [text, "" if is_told else str(error)]
    return ": ".join(one_line(part, limit) for part in parts if part) or "(text not recorded)"


def with_logs_counted(notes: Iterable[Note]) -> list[Note]:
    """The first of those from one line of code stands for all, and has their `count`."""
    kept: list[Note] = []
    firsts: dict[str, dict[str, Any]] = {}
    for note in notes:
        if note.kind != "log" or not note.data.get("where"):
            kept.append(note)
        elif (key := f"{note.data['where']} {error_from(note.data.get('error'))}") in firsts:
            firsts[key]["count"] = firsts[key].get("count", 1) + 1
        else:
            firsts[key] = dict(note.data)
            kept.append(Note("log", note.time, note.span, partial(firsts.__getitem__, key)))
    return kept


def more_logged(run: Run, count: int) -> str:
    """Past a limit, lines are not kept."""
    return f", and {'at least ' * (Info.LOGS in run.info)}{count:,} more" if count else ""


def request_line(run: Run) -> str | None:
    """As in `POST /orders/12 → 200`."""
    request = run.info.get(Info.REQUEST)
    if not isinstance(request, dict):
        return None
    asked = " ".join(str(request[key]) for key in ("method", "path") if key in request)
    status = f" → {one_line(request['status'], 12)}" if request.get("status") else ""
    return one_line(asked, 200) + status
