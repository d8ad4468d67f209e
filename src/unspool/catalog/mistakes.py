"""Why a query that is well written finds no run, where one of its terms is to blame."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

from unspool.catalog.base import Catalog, Mistake, RunFilter
from unspool.catalog.matching import fold
from unspool.catalog.suggestions import label_keys
from unspool.catalog.terms import (
    AS_TEXT,
    CASELESS,
    FIGURES,
    KEYS,
    META,
    SCORE,
    Term,
    written,
    written_key,
)
from unspool.model.text import one_line

_MOST_VALUES, _MOST_NAMED = 1000, 5
_CALLED = ("model", "tool", "agent")


def mistake_in(catalog: Catalog, where: RunFilter) -> Mistake | None:
    """None where the query is only too narrow."""
    wanted = [term for term in where.terms if not term.negated and term.test in ("is", "range")]
    if not wanted or not _any_run(catalog):
        return None
    statuses = [where.status, *(term.text for term in wanted if term.key == "status")]
    if len(stated := list(dict.fromkeys(filter(None, statuses)))) > 1:
        return Mistake(
            f"no run is both {stated[0]} and {stated[1]}",
            "all terms must hold, so give one status, or leave one out with `-status:ok`",
        )
    found = (_unknown_key(catalog, term) or _unknown_value(catalog, term) for term in wanted)
    return next(filter(None, found), None)


def _any_run(catalog: Catalog, *terms: Term) -> bool:
    return bool(catalog.runs(RunFilter(terms=terms), 0).count)


def _unknown_key(catalog: Catalog, term: Term) -> Mistake | None:
    key = term.text if term.key == "has" else term.key
    if not key.startswith((META, SCORE)) or _any_run(catalog, Term("is", "has", key)):
        return None
    kind, _, name = key.partition(".")
    held = [one for one, _ in label_keys(catalog)]
    rewritten = {one.partition(".")[2]: _with_key(term, one) for one in reversed(held)}
    if term.key == "has":
        rewritten |= {one: f"has:{one}" for one in ("group", "problem", "score")}
    elif kind == "meta":
        rewritten |= {one: _with_key(term, one) for one in (*KEYS, *FIGURES)}
    alike = [one_line(one.partition(".")[2], 40) for one in held if one.startswith(kind)]
    if near := _nearest(name, rewritten):
        hint = f"did you mean `{one_line(rewritten[near])}`?"
    elif alike:
        more = " and more" if alike[_MOST_NAMED:] else ""
        hint = f"runs have {', '.join(alike[:_MOST_NAMED])}{more}."
    else:
        hint = "none has any."
    if kind == "meta" and term.key != "has":
        hint += f' {AS_TEXT}"{one_line(term.typed)}"'
    what = "the metadata" if kind == "meta" else "a score named"
    return Mistake(f"no run has {what} `{one_line(name)}`", hint)


def _with_key(term: Term, key: str) -> str:
    if term.key == "has":
        return f"has:{key}"
    if key in FIGURES:
        return f"{key}>{term.text}"
    if term.test == "is":
        return written(key, term.text)
    sign, number = term.bounds[0]
    return f"{written_key(key)[:-1]}{sign}{number:g}"


def _unknown_value(catalog: Catalog, term: Term) -> Mistake | None:
    """A name that no run has may be just what somebody asks about, so only a near miss is one."""
    is_name = term.key in CASELESS
    if term.test != "is" or not (is_name or term.key == "group" or term.key.startswith(META)):
        return None
    keys = _CALLED if term.key == "failed" else (term.key,)
    if any(_any_run(catalog, Term("is", key, term.text)) for key in keys):
        return None
    values = [value for key in keys for value, _ in catalog.label_values(key, "", _MOST_VALUES)]
    text = fold(term.text)
    if is_name:
        near = next((one for one in values if text in one), None) or _nearest(text, values)
    else:  # Ids are all near each other.
        near = next((one for one in values if fold(one) == text), None)
    if near is None:
        return None
    what = "model, tool or agent" if term.key == "failed" else term.key.removeprefix(META)
    return Mistake(
        f"no run has the {one_line(what)} `{one_line(term.text)}`",
        f"did you mean `{one_line(written(term.key, near))}`?",
    )


def _nearest(word: str, known: Iterable[str]) -> str | None:
    folded = {fold(one): one for one in known}
    return next((folded[one] for one in get_close_matches(fold(word), folded, 1, 0.7)), None)
