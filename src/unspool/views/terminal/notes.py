"""Notes as lines: routes, context, state changes, pauses and the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from unspool.analysis.build.status import is_trouble
from unspool.model.logs import log_line
from unspool.model.runs import Note, error_from
from unspool.model.text import plural, printable
from unspool.model.wording import call_preview, json_preview, preview, size
from unspool.providers.loose import Json, array, count, objects
from unspool.views.terminal.files import change_lines, shown_changes
from unspool.views.terminal.lines import Line, line

_ITEMS_IN_BRIEF = 3
_ONLY_IN_FULL = ("graph", "checkpoint")
_ITEM_FIELDS = {"context": "items", "state": "changes"}
_OTHERS = ("shared_by", "or_by")
_CHANGES = {"added": ("+", "green"), "removed": ("-", "red")}


def note_lines(note: Note, *, full: bool) -> Iterator[Line]:
    """A first line that starts with the note's kind, then its items, indented."""
    if note.kind in _ONLY_IN_FULL and not full:
        return
    if note.kind == "output":
        yield from _output(str(note.data.get("text", "")), full=full)
        return
    if note.kind == "file":
        for change in shown_changes([note], full=full):
            yield from change_lines(change, full=full)
        return
    data, limit = note.data, 300 if full else 100
    if note.kind == "state" and data.get("changes") == [] and not full:
        return
    headline = _HEADLINES.get(note.kind, preview)(data, limit)
    kind = (f"{preview(note.kind, 20)} ", _style(note))
    items = objects(data.get(_ITEM_FIELDS[note.kind])) if note.kind in _ITEM_FIELDS else []
    if note.kind == "state" and not full and (keys := _keys_if_long(items)):
        yield [kind, (f"{headline} to {keys}", "")]
        return
    if note.kind == "state" and len(items) == 1:
        yield [kind, (_scope(data), ""), *_change(items[0], limit)]
        return
    yield [kind, (headline, "")]
    if full and note.kind == "log" and (error := error_from(data.get("error"))):
        yield from (line(f"  {printable(x)}", "dim") for x in (error.traceback or "").splitlines())
    shown = items if full else items[:_ITEMS_IN_BRIEF]
    for position, item in enumerate(shown, 1):
        if note.kind == "state":
            yield [("  ", ""), *_change(item, limit)]
            continue
        yield line(f"  {_context_item(item, position, limit)}")
        if full and item.get("content") and (item.get("name") or item.get("id")):
            yield line(f"     {preview(item['content'], limit)}", "dim")
    if len(shown) < len(items):
        yield line(f"  … {len(items) - len(shown):,} more", "dim")


def _output(text: str, *, full: bool) -> Iterator[Line]:
    lines = [each for each in text.splitlines() if each.strip()]
    shown = lines if full else lines[:_ITEMS_IN_BRIEF]
    for position, each in enumerate(shown):
        yield [
            ("        " if position else "printed ", "cyan"),
            (preview(each, 300 if full else 100), "dim"),
        ]
    if more := len(lines) - len(shown):
        yield line(f"        … {plural(more, 'more line')}", "dim")


def _style(note: Note) -> str:
    if is_trouble(note) or note.kind == "log":
        return "yellow"
    return "blue" if note.kind in ("pause", "resume", "approval") else "cyan"


def _short(value: Any, limit: int = 60) -> str:
    return f"{value:.3g}" if isinstance(value, float) else preview(value, limit)


def _facts(data: Json, *names: str, limit: int = 60) -> str:
    known = [name for name in names if data.get(name) not in (None, "")]
    facts = [f"{name} {_short(data[name], limit)}" for name in known]
    return f" ({', '.join(facts)})" if facts else ""


def _route(data: Json, limit: int) -> str:
    to = data.get("to")
    taken = to if isinstance(to, list) else [] if to is None else [to]
    source = f"{_short(data['source'])} " if data.get("source") else ""
    targets = preview(", ".join(map(_short, taken)), limit) or "end"
    others = [
        _short(candidate.get("name")) + _facts(candidate, "confidence")
        for candidate in objects(data.get("candidates"))
        if candidate.get("name") not in taken
    ]
    passed = f"; not taken: {preview(', '.join(others), limit)}" if others else ""
    return f"{source}→ {targets}{_facts(data, 'intent', 'confidence', 'mode')}{passed}"


def _context(data: Json, limit: int) -> str:
    query = f' for "{preview(data["query"], limit)}"' if data.get("query") else ""
    return plural(len(array(data.get("items"))), "item") + query


def _context_item(item: Json, position: int, limit: int) -> str:
    name = item.get("name") or item.get("id") or item.get("content") or "item"
    text = f"{_short(item.get('rank') or position)}. {preview(name, 60)}"
    text += _facts(item, "score", "source", "hops")
    for key, word, joint in (("path", "via", " → "), ("reasons", "because", "; ")):
        if value := item.get(key):
            steps = value if isinstance(value, list) else [value]
            text += f" {word} {preview(joint.join(preview(s, limit) for s in steps), limit)}"
    return text


def _scope(data: Json) -> str:
    scope = data.get("scope")
    if scope == "context":  # A framework's run context, not what a `context` note holds.
        return "of the run context: "
    return "" if scope in (None, "state") else f"{_short(scope)}: "


def _state(data: Json, limit: int) -> str:
    scope = _scope(data)
    if "changes" not in data:
        return scope + preview(data.get("value"), limit)
    changes = array(data["changes"])
    return scope + (plural(len(changes), "change") if changes else "no change")


def _keys_if_long(changes: list[Json]) -> str:
    """Many changes, or long ones, go by the names of their fields."""
    values = (change.get(side) for change in changes for side in ("before", "after"))
    if len(changes) <= _ITEMS_IN_BRIEF and all(len(json_preview(v, 99)) <= 80 for v in values):
        return ""
    paths = (change.get("path") or "value" for change in changes)
    keys = dict.fromkeys(str(p[0] if isinstance(p, list) else p).partition("[")[0] for p in paths)
    return preview(", ".join(keys), 60)


def _change(change: Json, limit: int) -> Line:
    operation, path = str(change.get("op")), change.get("path")
    symbol, style = _CHANGES.get(operation, ("~", "yellow"))
    sides = {"added": ["after"], "removed": ["before"]}.get(operation, ["before", "after"])
    values = [json_preview(change.get(side), limit) for side in sides]
    where = ".".join(map(str, path)) if isinstance(path, list) else path
    others = (
        f" ({key.replace('_', ' ')} {preview(change[key])})" for key in _OTHERS if key in change
    )
    text = f"{preview(where or 'value')}{''.join(others)}: {' → '.join(values)}"
    return [(f"{symbol} ", style), (text, "")]


def _said(*keys: str) -> Callable[[Json, int], str]:
    def headline(data: Json, limit: int) -> str:
        values = [preview(data[key], limit) for key in keys if data.get(key) is not None]
        return ": ".join(values) + _facts(data, "token", limit=limit // 6)

    return headline


def _approval(data: Json, limit: int) -> str:
    approved = data.get("approved")
    answer = "waiting" if approved is None else "approved" if approved else "rejected"
    name = _short(data.get("name") or "request")
    asked = call_preview(name, data["arguments"], limit) if data.get("arguments") else name
    return f"{asked}: {answer}{_facts(data, 'by')}"


def _retry(data: Json, limit: int) -> str:
    why = preview(data["error"], limit) if data.get("error") else ""
    return (why + _facts(data, "attempt", "status")).strip()


def _validation(data: Json, limit: int) -> str:
    why = f": {preview(data['error'], limit)}" if data.get("error") else ""
    return ("passed" if data.get("ok", not why) else "failed") + why


def _log(data: Json, limit: int) -> str:
    source = "" if data.get("logger") in (None, "root") else f" from {_short(data['logger'])}"
    kept = f" (the first of {data['count']:,} kept)" if count(data.get("count")) else ""
    return f"{_short(data.get('level'))}{source}: {log_line(data, limit)}{kept}"


def _graph(data: Json, limit: int) -> str:
    nodes, edges = array(data.get("nodes")), array(data.get("edges"))
    return f"{plural(len(nodes), 'node')}, {plural(len(edges), 'edge')}"


def _artifact(data: Json, limit: int) -> str:
    return f"{preview(data.get('name'), limit)} ({size(count(data.get('size')) or 0)})"


_HEADLINES: dict[str, Callable[[Json, int], str]] = {
    "text": _said("text"),
    "route": _route,
    "context": _context,
    "state": _state,
    "pause": _said("reason", "payload"),
    "resume": _said("value"),
    "approval": _approval,
    "retry": _retry,
    "log": _log,
    "validation": _validation,
    "checkpoint": _said("id"),
    "artifact": _artifact,
    "graph": _graph,
    "snapshot": _graph,
}
