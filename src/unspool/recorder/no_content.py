"""What is kept of a line when content is off: structure, timing and tokens, by allow-list."""

from __future__ import annotations

from typing import Any

from unspool.model.keys import Attr, Info

_LINE = {"type", "time", "span", "parent", "kind", "name", "status", "format", "id"}
_ERROR = {"type", "where"}
_DATA = {
    "run": Info.WITHOUT_CONTENT,
    "info": Info.WITHOUT_CONTENT,
    "exit": {"code", "signal"},
    "route": {"to", "source", "confidence", "mode"},
    "state": {"scope"},
    "pause": {"token"},
    "resume": {"token"},
    "approval": {"name", "approved", "token"},
    "retry": {"attempt", "status"},
    "validation": {"ok"},
    "checkpoint": {"id"},
    "log": {"level", "logger", "where"},
    "graph": {"name", "nodes", "edges"},
}
_LISTS = {"candidates": {"name", "confidence"}, "items": {"rank", "score", "hops"}}


def without_content(line: dict[str, Any]) -> dict[str, Any] | None:
    """None for a line that is nothing but content."""
    type_ = line["type"]
    if type_ in ("request", "response", "chunk", "read"):
        return None
    kept = _only(line, _LINE)
    if type_ == "start" or line.get("attrs"):
        kept["attrs"] = _only(line.get("attrs"), Attr.WITHOUT_CONTENT) | {Attr.PRIVATE: True}
        if reported := (line.get("attrs") or {}).get(Attr.REPORTED_ERROR):
            kept["attrs"][Attr.REPORTED_ERROR] = _only(reported, _ERROR)
    if line.get("error"):
        kept["error"] = _only(line["error"], _ERROR)
    if isinstance(data := line.get("data"), dict):
        kept["data"] = _only(data, _DATA.get(line.get("kind") or type_, set()))
        for name, allowed in _LISTS.items():
            if isinstance(data.get(name), list):
                kept["data"][name] = [_only(item, allowed) for item in data[name]]
        if type_ == "info" and Info.CRASH in data:
            kept["data"][Info.CRASH] = _only(data[Info.CRASH], _ERROR)
        if type_ == "info" and Info.REQUEST in data:
            kept["data"][Info.REQUEST] = _only(data[Info.REQUEST], {"method", "status"})
        if line.get("kind") == "log" and "error" in data:
            kept["data"]["error"] = _only(data["error"], _ERROR)
        if type_ == "run":
            kept["data"][Info.CONTENT] = False
    return kept


def _only(fields: Any, allowed: set[str]) -> dict[str, Any]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {name: value for name, value in items if name in allowed}
