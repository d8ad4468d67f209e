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
_SQL_NAMES = ("sql", "sql_query", "sql_statement")
_MOST_CHARS = 100_000
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"|`[^`]*`|--[^\n]*|/\*[^*]*\*/")
_WRITE = r"""(?:
    update\s+(?:or\s+\w+\s+)?\S+\s+(?:(?:as\s+)?\w+\s+)?set\s+\S+\s*=
    | (?:insert|replace|upsert|merge)\s+(?:or\s+\w+\s+|ignore\s+)?into\s+[^\s(]+\s*
        (?:\(|(?:values|select|using|set|default|as)\b)
    | delete\s+from\s+[^\s;]+\s*(?:;|$|(?:(?:as\s+)?\w+\s+)?(?:where|using|returning)\b)
    | (?:create|drop|alter)\s+(?:\w+\s+){0,2}(?:table|index|view|schema|database|trigger)\s+[^\s(;]+
        \s*(?:[(;]|$|(?:as|on|add|drop|rename|alter|not|exists|cascade)\b)
    | truncate\s+(?:table\s|\w+;?$) | (?:grant|revoke)\s+(?:all|select|insert|update|delete)\b
    | mutation\s*\w*\s*[({]
)"""
_READ = r"""(?:
    (?:explain\s+)?select\s+(?:distinct\s+)?(?:\*|[\w."`]+\s*(?:[,(*]|\s(?:as|from)\s))
    | with\s+(?:recursive\s+)?\w+\s*(?:\([^)]*\)\s*)?as\s*\( | query\s*\w*\s*[({]
)"""
_FLAGS = re.IGNORECASE | re.VERBOSE
_BEGINS = re.compile(rf"[\s(]*(?:begin[\w\s]{{0,30}};|{_WRITE}|{_READ})", _FLAGS)
_IN_CAPITALS = re.compile(
    r"(?:SELECT|UPDATE|INSERT|DELETE|TRUNCATE|CALL|EXEC(?:UTE)?|COPY|USE|SET|EXPLAIN|PRAGMA|SHOW"
    r"|DESCRIBE|CREATE|DROP|ALTER|MERGE|REPLACE|GRANT|REVOKE) "
)
_HARMLESS = re.compile(
    r"(?i)(?:select|with|show|describe|desc|explain|use|set|begin|commit|end|values)\b"
    r"|pragma [^=]*$"
)
_CHANGES = re.compile(r"(?i)\b(?:insert|(?<!for )update|delete|merge|drop|alter|truncate|into)\b")


def statement_in(text: str, *, is_sql: bool = False) -> Effect | None:
    """None for any other text, and for a `SELECT` that only calls a function.

    What is known to be SQL writes, unless each of its statements is known not to.
    """
    unquoted = _QUOTED.sub(lambda part: " " if part[0][0] in "-/" else "x", text[:_MOST_CHARS])
    bare = " ".join(unquoted.split())
    if not (_BEGINS.match(bare) or _IN_CAPITALS.match(bare) or (is_sql and bare)):
        return None
    if re.match(r"(?i)query\b", bare):
        return "writes" if re.search(r"\bmutation\b", bare) else "reads"
    statements = filter(None, (part.strip(" (") for part in bare.split(";")))
    if _CHANGES.search(bare) or not all(map(_HARMLESS.match, statements)):
        return "writes"
    only_calls = re.search(r"(?i)\bselect\b", bare) and not re.search(r"(?i)\bfrom\b", bare)
    return None if only_calls or len(text) > _MOST_CHARS else "reads"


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
    found, waiting = set(), [("", value)]
    while waiting:
        name, item = waiting.pop()
        if isinstance(item, str):
            found.add(statement_in(item, is_sql=name.lower() in _SQL_NAMES))
        elif isinstance(item, dict | list):
            waiting += item.items() if isinstance(item, dict) else ((name, each) for each in item)
    return "writes" if "writes" in found else "reads" if "reads" in found else None
