"""What of a call's arguments is its decision: ids, numbers, names, flags and the gist of a command.

Free text is not, since a model words it anew each time.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from unspool.model.text import words_of_name
from unspool.providers.loose import obj
from unspool.values.wording import is_prose, numbers_in

# The arguments with only what counts: sets of words in place of texts and numbers.
Gist = dict[str, "Gist"] | list["Gist"] | frozenset[str] | bool

_FREE_TEXT = {
    *("reason", "reasoning", "rationale", "justification", "explanation", "thought", "thoughts"),
    *("note", "notes", "comment", "message", "text", "body", "content", "summary", "description"),
    *("title", "subject", "query", "question", "prompt"),
}
_COMMANDS = {"command", "commands", "cmd", "sql", "statement"}
_SQL = re.compile(
    r"(select|with|insert|update|delete|drop|alter|create|truncate)\b.{0,2000}?\b(from|into|set|table)\b"
)
_TABLES_AND_OPTIONS = re.compile(r"\b(?:from|into|table|update) [\w.]+|(?<= )--?[a-z][\w-]*")
_DEEPEST = 20


def gist_of(arguments: Any) -> Gist:
    """The ids inside free text count only where the call has no others."""
    plain = _gist("", arguments, False, 0)
    return plain if any(ids_in(plain)) else _gist("", arguments, True, 0)


def ids_in(gist: Gist, name: str = "") -> Iterator[tuple[str, str]]:
    """Each with the name of its argument."""
    if isinstance(gist, dict):
        yield from (found for key, each in gist.items() for found in ids_in(each, key))
    elif isinstance(gist, list):
        yield from (found for each in gist for found in ids_in(each, name))
    elif isinstance(gist, frozenset):
        yield from ((name, word) for word in sorted(gist))


def hashable(gist: Gist) -> object:
    """Equal for equal gists, whatever the order of their lists."""
    if isinstance(gist, dict):
        return tuple((name, hashable(each)) for name, each in gist.items())
    return frozenset(map(hashable, gist)) if isinstance(gist, list) else gist


def fits(gist: Gist, value: Any, name: str = "") -> bool:
    """A list may be in another order. A flag that is left out may have that value by default."""
    if isinstance(gist, dict):
        return all(fits(each, obj(value).get(key), key) for key, each in gist.items())
    if isinstance(gist, list):
        if not isinstance(value, list) or len(value) != len(gist):
            return False
        is_in_order = all(fits(a, b, name) for a, b in zip(gist, value, strict=True))
        return is_in_order or all(any(fits(each, item, name) for item in value) for each in gist)
    if isinstance(gist, bool):
        return value in (gist, None)
    return gist <= _words(name, value, True)


def _gist(name: str, value: Any, in_prose: bool, depth: int) -> Gist:
    if depth > _DEEPEST or value is None:
        return {}
    if isinstance(value, dict):
        parts = {key: _gist(key, each, in_prose, depth + 1) for key, each in sorted(value.items())}
        return {key: part for key, part in parts.items() if part or part is False}
    if isinstance(value, list):
        items = [_gist(name, each, in_prose, depth + 1) for each in value]
        return items if any(items) else {}
    return value if isinstance(value, bool) else _words(name, value, in_prose)


def _words(name: str, value: Any, in_prose: bool) -> frozenset[str]:
    given, kind = " ".join(str(value).split()), words_of_name(name)[-1:]
    text = given.casefold()
    if not isinstance(value, str):
        return frozenset([re.sub(r"\.0$", "", text)])
    if (is_sql := _SQL.match(text)) or not _COMMANDS.isdisjoint(kind):
        verb = " ".join(text.split()[: 1 if is_sql else 2])
        return frozenset([verb, *_TABLES_AND_OPTIONS.findall(text), *numbers_in(given)]) - {""}
    if not _FREE_TEXT.isdisjoint(kind) or is_prose(given, given) or "\n" in value.strip():
        return frozenset(numbers_in(given) if in_prose else ())
    return frozenset([re.sub(r"^(-?\d+)\.0+$", r"\1", text)]) - {""}
