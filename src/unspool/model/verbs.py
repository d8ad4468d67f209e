"""Whether a request, or a statement of SQL or GraphQL, changes anything, by its verb."""

from __future__ import annotations

import re
from typing import Any, Literal

from unspool.model.text import words_of_name

Effect = Literal["reads", "writes"]
READING = {
    *("get", "list", "search", "find", "read", "look", "lookup", "fetch", "query", "retrieve"),
    *("describe", "show", "view", "check", "count", "inspect", "browse", "grep", "glob", "ls"),
    *("think", "calculate"),
}
CHANGING = {
    *("create", "add", "insert", "update", "set", "replace", "delete", "remove", "cancel"),
    *("send", "save", "write", "book", "apply", "mark", "clear", "reset", "refund", "modify"),
    *("post", "put", "pay", "charge", "transfer", "submit", "notify", "trigger", "start", "stop"),
    *("approve", "reject", "close", "edit", "store", "schedule", "upload", "publish", "drop"),
    *("place", "buy", "sell", "deploy", "restart", "enable", "disable", "subscribe", "rebuild"),
}
# Services take these as a POST, since a question does not fit an address.
_ASKING = {*READING, "graphql", "scrape", "extract", "rerank", "embed", "embeddings", "token"}
_MOST_CHARS = 100_000
_QUOTED = re.compile(r"'[^']*'|--[^\n]*|/\*[^*]*\*/")
_WRITE = r"""(?:
    update\s+(?:or\s+\w+\s+)?\S+\s+(?:(?:as\s+)?\w+\s+)?set\s+\S+\s*=
    | (?:insert|replace|upsert|merge)\s+(?:or\s+\w+\s+|ignore\s+)?into\s+[^\s(]+\s*
        (?:\(|(?:values|select|using|set|default|as)\b)
    | delete\s+from\s+[^\s;]+\s*(?:;|$|(?:(?:as\s+)?\w+\s+)?(?:where|using|returning)\b)
    | (?:create|drop|alter)\s+(?:\w+\s+){0,2}(?:table|index|view|schema|database|trigger)\s+[^\s(;]+
        \s*(?:[(;]|$|(?:as|on|add|drop|rename|alter|not|exists|cascade)\b)
    | truncate\s+table\s | (?:grant|revoke)\s+(?:all|select|insert|update|delete)\b
    | mutation\s*\w*\s*[({]
)"""
_READ = r"""(?:
    (?:explain\s+)?select\s+(?:distinct\s+)?(?:\*|[\w."`]+\s*(?:[,(*]|\s(?:as|from)\s))
    | with\s+(?:recursive\s+)?\w+\s*(?:\([^)]*\)\s*)?as\s*\( | query\s*\w*\s*[({]
)"""
_FLAGS = re.IGNORECASE | re.VERBOSE
_BEGINS = re.compile(rf"[\s(]*(?:begin[\w\s]{{0,30}};|{_WRITE}|{_READ})", _FLAGS)
_WRITES = re.compile(rf"(?:^|[;()])\s*{_WRITE}|\sinto\s+\S+\s+from\s", _FLAGS)


def statement_in(text: str) -> Effect | None:
    """None for any other text, and for a `SELECT` that only calls a function."""
    bare = " ".join(_QUOTED.sub(" ", text[:_MOST_CHARS]).split())
    if not _BEGINS.match(bare):
        return None
    if _WRITES.search(bare):
        return "writes"
    is_whole = len(text) <= _MOST_CHARS
    return "reads" if is_whole and re.search(r"(?i)\sfrom\s|\{", bare) else None


def effect_of_request(method: str, path: str, body: Any) -> Effect | None:
    method = method.upper()
    if method in ("GET", "HEAD", "OPTIONS"):
        return "reads"
    if method != "POST":
        return "writes" if method in ("PUT", "PATCH", "DELETE") else None
    if isinstance(body, dict) and "jsonrpc" in body:
        return None
    last = words_of_name(path.partition("?")[0].rstrip("/").rpartition("/")[2])
    asks = CHANGING.isdisjoint(last) and not _ASKING.isdisjoint(last)
    return effect_of_statements(body) or ("reads" if asks else "writes")


def effect_of_statements(value: Any) -> Effect | None:
    found, waiting = set(), [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            found.add(statement_in(item))
        elif isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
    return "writes" if "writes" in found else "reads" if "reads" in found else None
