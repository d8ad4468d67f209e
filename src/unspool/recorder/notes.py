"""Notes for people's own runtimes. Outside a run they do nothing, and none of them raises."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from unspool.model.events import NOTE_KINDS
from unspool.model.tags import plain
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.faults import shielded, warn_once
from unspool.recorder.spans import OpenSpan
from unspool.store.artifacts import save_artifact
from unspool.values.encode import Encoder
from unspool.values.objects import fields_of, is_data_class

# The field that a note's one positional value stands for.
_MAIN_FIELD = {"pause": "reason", "resume": "value", "retry": "error", "validation": "error"}
_MAIN_FIELD |= {"checkpoint": "id", "approval": "name", "route": "to", "state": "value"}
_ITEM_NAMES = {"text": "content", "page_content": "content", "hop": "hops", "hop_count": "hops"}
_ITEM_NAMES |= {"reason": "reasons", "traversal_path": "path"}
_EDGE_NAMES = {"from": "source", "src": "source", "to": "target", "dst": "target", "type": "label"}


def _here() -> OpenSpan | None:
    return current() or process.inherited()


def note(kind: str, value: Any = None, /, **data: Any) -> None:
    """Note a moment: `text`, `pause`, `resume`, `retry`, `validation`, `checkpoint`, `approval`.

    `note("text", "thinking")`, `note("pause", "needs sign-off", token="t1")`.
    """
    with shielded("recording a note"):
        if (span := _here()) is None:
            return
        if kind not in NOTE_KINDS:
            warn_once(f"`{kind}` is no kind of note, and is kept as `text`")
            kind, data = "text", {"label": kind, **data}
        if isinstance(value, Mapping) and kind != "state":
            data = {**value, **data}
        elif value is not None:
            data = {_MAIN_FIELD.get(kind, "text"): value, **data}
        span.note(kind, data)


def route(
    to: str | list[str] | None,
    *,
    intent: str | None = None,
    confidence: float | None = None,
    mode: str | None = None,
    candidates: Mapping[str, float] | Iterable[Any] | None = None,
) -> None:
    """Note where the run goes next. `candidates` are names, or names with their confidence."""
    with shielded("recording a route"):
        if (span := _here()) is None:
            return
        choices = _records(
            candidates, ("name", "confidence"), {"to": "name", "score": "confidence"}
        )
        data = {"intent": intent, "confidence": confidence, "mode": mode, "source": span.name}
        known = {name: value for name, value in data.items() if value not in (None, "")}
        span.note("route", {"to": to, **known, "candidates": choices})


def context(items: Iterable[Any], *, query: str | None = None) -> None:
    """Note what the model is given, and why.

    An item is a text, or a dict or object with any of `content`, `id`, `name`, `rank`, `score`,
    `source`, `hops`, `path` and `reasons`. The rank is by default its position.
    """
    with shielded("recording context"):
        if (span := _here()) is None:
            return
        records = _records(items, ("content", "score"), _ITEM_NAMES)
        for rank, record in enumerate(records, 1):
            record.setdefault("rank", rank)
            if isinstance(record.get("reasons"), str):
                record["reasons"] = [record["reasons"]]
        span.note("context", {"items": records, **({"query": query} if query else {})})


def state(value: Any, *, scope: str = "state") -> None:
    """Note the whole state, or a scratchpad. Readers show what changed since the last note."""
    with shielded("recording state"):
        if span := _here():
            span.note("state", {"scope": scope, "value": value})


def snapshot(nodes: Mapping[str, Any] | Iterable[Any], edges: Iterable[Any] = ()) -> None:
    """Note a graph store. A node is an id or has one; an edge is (source, target, label)."""
    with shielded("recording a snapshot"):
        if span := _here():
            data = {
                "nodes": _records(nodes, ("id", "data"), {"label": "name", "type": "kind"}),
                "edges": _records(edges, ("source", "target", "label"), _EDGE_NAMES),
            }
            span.note("snapshot", data)


def artifact(name: str, data: Any) -> None:
    """Keep bytes, text, a file (as a `Path`) or any other value (as JSON) beside the run's log."""
    with shielded("keeping an artifact"):
        span = _here()
        if span is None or span.private or not span.run.settings.content:
            return
        masker = span.run.composer.masker
        masker.refresh()
        if isinstance(data, os.PathLike):
            data = Path(data).read_bytes()
        elif isinstance(data, str):
            data = data.encode(errors="backslashreplace")
        elif not isinstance(data, bytes | bytearray | memoryview):
            data = json.dumps(
                plain(Encoder(masker).encode(data)), indent=2, ensure_ascii=False
            ).encode()
        content = masker.mask_bytes(bytes(data))
        kept = save_artifact(span.run.settings.store, span.run.id, masker.mask(str(name)), content)
        span.note("artifact", {"name": kept, "size": len(content)})


def _records(items: Any, order: tuple[str, ...], renames: dict[str, str]) -> list[dict[str, Any]]:
    """Dicts from the shapes that people have at hand: dicts, objects, tuples or single values."""
    if hasattr(items, "__next__"):
        warn_once("a note was given an iterator, which recording would use up; pass a list")
        return []
    if isinstance(items, str):
        items = [items]
    records: list[dict[Any, Any]] = []
    for item in items.items() if isinstance(items, Mapping) else items or ():
        if is_data_class(type(item)):
            item = fields_of(item)
        if isinstance(item, Mapping):
            names = {old: new for old, new in renames.items() if new not in item}
            records.append({names.get(name, name): value for name, value in item.items()})
        else:
            values = item if isinstance(item, tuple | list) else [item]
            records.append(dict(zip(order, values, strict=False)))
    return records
