"""What is kept of a line when content is off: structure, timing and tokens, by allow-list."""

from __future__ import annotations

from typing import Any

_LINE = {"type", "time", "span", "parent", "kind", "name", "status", "format", "id"}
_ATTRS = {"framework", "trace_id", "otel_trace_id", "group", "node", "tools", "handoffs", "call_id"}
_ATTRS |= {"server", "hosted", "from", "to", "triggered", "model", "provider", "usage", "cost_usd"}
_ATTRS |= {"first_token_s", "finish_reason", "streamed", "replay", "rerun"}
_ATTRS |= {"method", "host", "status", "charges", "service_tier", "cache_hit", "gateway"}
_ATTRS |= {"exit_status"}
_ERROR = {"type", "where"}
_HEADER = {"groups", "meta", "cwd", "git", "python", "versions", "trace_ids", "content", "imported"}
_HEADER |= {
    "connections",
    "replay_of",
    "open_ended",
    "name",
    "timed",
    "gateway",
    "programs",
    "unseen_hosts",
}
_DATA = {
    "run": _HEADER,
    "info": _HEADER,
    "exit": {"code", "signal"},
    "route": {"to", "source", "confidence", "mode"},
    "state": {"scope"},
    "pause": {"token"},
    "resume": {"token"},
    "approval": {"name", "approved", "token"},
    "retry": {"attempt", "status"},
    "validation": {"ok"},
    "checkpoint": {"id"},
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
        kept["attrs"] = _only(line.get("attrs"), _ATTRS) | {"private": True}
        if reported := (line.get("attrs") or {}).get("reported_error"):
            kept["attrs"]["reported_error"] = _only(reported, _ERROR)
    if line.get("error"):
        kept["error"] = _only(line["error"], _ERROR)
    if isinstance(data := line.get("data"), dict):
        kept["data"] = _only(data, _DATA.get(line.get("kind") or type_, set()))
        for name, allowed in _LISTS.items():
            if isinstance(data.get(name), list):
                kept["data"][name] = [_only(item, allowed) for item in data[name]]
        if type_ == "info" and "crash" in data:
            kept["data"]["crash"] = _only(data["crash"], _ERROR)
        if type_ == "run":
            kept["data"]["content"] = False
    return kept


def _only(fields: Any, allowed: set[str]) -> dict[str, Any]:
    items = fields.items() if isinstance(fields, dict) else ()
    return {name: value for name, value in items if name in allowed}
