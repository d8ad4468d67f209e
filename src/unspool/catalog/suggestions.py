"""What could come next in a query that is being typed."""

from __future__ import annotations

from dataclasses import dataclass

from unspool.catalog import terms
from unspool.catalog.base import Catalog, RunFilter
from unspool.catalog.matching import fold, storable

MOST_SUGGESTIONS = 20
_MOST_KEYS = 500
_FIGURES = {
    "cost>": "that cost more than this, in dollars",
    "duration>": "that took longer than this, such as 30s",
    "tokens>": "with more tokens than this",
}
_FIXED_VALUES = {"since": ("1h", "24h", "7d", "30d", "today"), "day": ("today", "yesterday")}


@dataclass
class Suggestion:
    """`term` takes the place of the last word, which gives `query`. `count` is of all runs.

    A whole term is followed by a space in `query`; a key, which still lacks its value, is not.
    """

    term: str
    query: str
    about: str = ""
    count: int | None = None


def suggestions(catalog: Catalog, query: str) -> list[Suggestion]:
    """For the end of `query`, which need not be valid yet."""
    query = storable(query[: terms.MAX_QUERY_CHARS])
    closed = query + '"' * (query.replace('\\"', "").count('"') % 2)
    tokens = list(terms.TOKEN.finditer(closed))
    start = tokens[-1].start() if tokens and tokens[-1].end() == len(closed) else len(closed)
    start += closed[start:].startswith("-")
    before, typed = query[:start], closed[start:]
    if term := terms.TERM.fullmatch(typed):
        found = _values(catalog, term["key"], term["sign"], terms.unquoted(term["value"]))
        return [Suggestion(text, f"{before}{text} ", about, n) for text, about, n in found]
    keys = _keys(catalog)
    found = [key for key in keys if key[0].lower().startswith(typed.lower())]
    found = found or [key for key in keys if typed.lower() in key[0].lower()]
    return [Suggestion(text, before + text, about, n) for text, about, n in found[:50]]


def label_keys(catalog: Catalog) -> list[tuple[str, int]]:
    """The commonest `meta.KEY` and `score.NAME`, with their numbers of runs."""
    held = catalog.label_values("has", "", _MOST_KEYS)
    return [(key, count) for key, count in held if key.startswith((terms.META, terms.SCORE))]


def _keys(catalog: Catalog) -> list[tuple[str, str, int | None]]:
    fixed = {f"{key}:": about for key, about in terms.KEYS.items()} | _FIGURES
    found: list[tuple[str, str, int | None]] = [
        (key, f"runs {a}", None) for key, a in fixed.items()
    ]
    for key, count in label_keys(catalog):
        about = "metadata" if key.startswith(terms.META) else "a score; also with < and >"
        found.append((terms.written_key(key), about, count))
    return found


def _values(catalog: Catalog, key: str, sign: str, start: str) -> list[tuple[str, str, int | None]]:
    known = key.lower() if sign == ":" and key.lower() in terms.KEYS else terms.label_key(key)
    name = known or terms.META + key
    if name in _FIXED_VALUES:
        return [(f"{name}:{v}", "", None) for v in _FIXED_VALUES[name] if v.startswith(start)]
    if name == "problem":
        problems = catalog.problems(RunFilter(partial=True), MOST_SUGGESTIONS).found.problems
        return [
            (p.query, p.title, p.count) for p in problems if fold(start) in fold(p.id + p.title)
        ]
    head = terms.written_key(name)
    if sign not in (":", "=", "=="):
        head = head[:-1] + sign
    values = catalog.label_values(name, start, MOST_SUGGESTIONS)
    return [(head + terms.quoted(value), "", count) for value, count in values]
