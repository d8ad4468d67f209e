"""The query: words and terms, all of which must hold for a run. docs/query.md describes it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Literal

from unspool.catalog.filters import one_of, parse_day, parse_since
from unspool.catalog.matching import fold, storable, terms_of
from unspool.model.errors import UnspoolError
from unspool.model.events import STATUSES
from unspool.model.scores import Value
from unspool.model.text import as_text, one_line
from unspool.settings import parse_duration

MAX_QUERY_CHARS, MAX_TERMS, MAX_WORD_CHARS = 4000, 50, 300
META, SCORE = "meta.", "score."
FIGURES = ("cost", "duration", "tokens")
# What may stand before a colon, and what the runs that it keeps have in common.
KEYS = {
    "status": "with this status",
    "name": "whose name contains this",
    "group": "of this group",
    "model": "that called this model",
    "tool": "that called this tool",
    "agent": "in which this agent worked",
    "failed": "in which this model, tool or agent failed",
    "signal": "with this signal",
    "problem": "with this problem",
    "day": "that began on this UTC day",
    "since": "newer than an age or a date",
    "has": "with any group, problem, score, score.NAME or meta.KEY",
    "is": "that are a replay",
}
# The values of these match in any letter case.
CASELESS = ("model", "tool", "agent", "failed")
_DAY_S = 86400

_QUOTED = r'"(?:[^"\\]|\\.)*"'
TOKEN = re.compile(rf'(?:{_QUOTED}|[^\s"])+(?!\S)|\S+')
TERM = re.compile(
    rf"(?P<minus>-?)(?P<key>(?:meta\.|score\.){_QUOTED}|[^\W\d][\w.-]*)"
    r"(?P<sign><=|>=|!=|==?|<|>|:(?!//|:))(?P<value>.*)",
    re.DOTALL,
)
_SPACED_SIGN = re.compile(
    rf"({_QUOTED})|(?<!\S)(-?(?:cost|duration|tokens|score\.[\w.-]+))\s*([<>]=?|!?=)\s*",
    re.IGNORECASE,
)
# Neither a negative number nor an option such as `--force`.
_LEFT_OUT = re.compile(r'-(?:[^\W\d]|"[^"])')
# How a hint ends where the mistake may have been meant as text.
AS_TEXT = "To find the text, write "
_NUMBER = re.compile(r"([-+]?(?:\d{1,3}(?:,\d{3})+|\d{1,15})?(?:\.\d+)?(?:e-?\d{1,2})?)([km]?)")


@dataclass(frozen=True)
class Term:
    """One condition. `typed` is how to write it for a server, whose time zone may be another.

    | `test`  | holds if                                                          |
    |---------|-------------------------------------------------------------------|
    | `word`  | any text of the run contains `text`                               |
    | `part`  | the run's name contains `text`                                    |
    | `is`    | the run's status, or one of its labels named `key`, is `text`     |
    | `range` | the figure or a score named `key` is within all of `bounds`       |
    """

    test: Literal["word", "part", "is", "range"]
    key: str = ""
    text: str = ""
    bounds: tuple[tuple[str, float], ...] = ()
    negated: bool = False
    typed: str = ""
    causes: tuple[str, ...] = ()  # Of a problem, once a catalog has looked them up.


def parse_query(query: str | None) -> tuple[Term, ...]:
    """The terms of a query, or an error that explains the first mistake in it."""
    if len(query := query or "") > MAX_QUERY_CHARS:
        raise UnspoolError(f"a query may have {MAX_QUERY_CHARS:,} characters", hint="shorten it")
    query = re.sub("[“”„]", '"', storable(query).lstrip("\ufeff"))
    query = _SPACED_SIGN.sub(lambda found: found[1] or found[2] + found[3], query)
    terms = tuple(term for token in TOKEN.findall(query) for term in _read(token))
    if len(terms) > MAX_TERMS:
        raise UnspoolError(f"a query may have {MAX_TERMS} words and terms", hint="shorten it")
    return terms


def words_in(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(term.text for term in terms if term.test == "word"))


def is_id(word: str) -> bool:
    """Whether a word could be the start of a run's id, as lists show it."""
    return re.fullmatch(r"[0-9a-f]{8,64}", word) is not None


def written(key: str, value: str) -> str:
    """The term that finds the runs with this label."""
    return f"{written_key(key)}{quoted(value)}"


def written_key(key: str) -> str:
    """All of a term that comes before its value."""
    if key in KEYS:
        return f"{key}:"
    prefix, _, name = key.partition(".")
    if not re.fullmatch(r"[^\W\d][\w.-]*", name):
        return f"{prefix}.{json.dumps(name, ensure_ascii=False)}="
    taken = name.lower() in (*KEYS, *FIGURES) or name.lower().startswith((META, SCORE))
    return f"{name}=" if key.startswith(META) and not taken else f"{key}="


def quoted(value: str) -> str:
    if re.fullmatch(r'[^\s"“”„\\=/:][^\s"“”„\\]*', value) and value.isprintable():
        return value
    return re.sub(
        "[“”„]", lambda mark: json.dumps(mark[0])[1:-1], json.dumps(value, ensure_ascii=False)
    )


def unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    try:
        return str(json.loads(text))
    except ValueError:  # A backslash that escapes nothing, as in a Windows path.
        return text[1:-1]


def label_key(text: str) -> str | None:
    """`meta.KEY` or `score.NAME` as the index has it; None for anything else."""
    prefix, _, name = text.strip().partition(".")
    return (
        f"{prefix.lower()}.{unquoted(name)}"
        if name and f"{prefix.lower()}." in (META, SCORE)
        else None
    )


def score_text(value: Value) -> str:
    """1 and 1.0 are one value."""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _read(token: str) -> list[Term]:
    found = TERM.fullmatch(token)
    opening = found["value"] if found else token
    if opening.startswith('"') and not re.match(_QUOTED, opening):
        raise UnspoolError(f"the quote in `{one_line(token)}` is not closed", hint='add a `"`')
    if token in ("OR", "AND", "NOT", *"<>=", "<=", ">="):
        raise UnspoolError(
            f"`{token}` is no operator here: all words and terms must hold",
            hint=f'write terms as customer=acme or -status:ok. {AS_TEXT}"{token}"',
        )
    # Such as the `ValueError:` of a pasted message.
    is_prose = found and found["sign"] == ":" and not found["value"] and found["key"] not in KEYS
    if (found is None or is_prose) and _LEFT_OUT.match(token):
        text = one_line(token if '"' not in token else token[1:].strip('"'))
        raise UnspoolError(
            f"`{one_line(token)}` cannot leave out runs: a minus works only before a term",
            hint=f'use a term, such as -status:ok or -tool:refund. {AS_TEXT}"{text}"',
        )
    if found is None or is_prose:
        return [_word(word) for word in _words(token)]
    term = _term(found["key"], found["sign"].replace("==", "="), found["value"], token)
    typed = found["minus"] + term.typed if term.typed else token
    return [replace(term, negated=bool(found["minus"]) != (found["sign"] == "!="), typed=typed)]


def _words(token: str) -> list[str]:
    if re.fullmatch(_QUOTED, token):
        phrase = " ".join(fold(storable(re.sub(r'\\(["\\])', r"\1", token[1:-1]))).split())
        return [phrase] if phrase else []
    return terms_of(token)


def _word(word: str) -> Term:
    if len(word) > MAX_WORD_CHARS:
        raise UnspoolError(
            f"a word or phrase may have {MAX_WORD_CHARS} characters", hint="give a part of it"
        )
    typed = re.sub(r'["\\]', r"\\\g<0>", word)
    return Term("word", text=word, typed=f'"{typed}"')


def _term(written_key: str, sign: str, written_value: str, token: str) -> Term:
    key, value, shown = (
        label_key(written_key) or written_key.lower(),
        unquoted(written_value),
        one_line(token),
    )
    if not written_value:
        example = "status:failed" if sign == ":" else f"{written_key}{sign}1"
        raise UnspoolError(f"`{shown}` lacks a value", hint=f"write it with no space, as {example}")
    is_equality = sign in ("=", "!=", ":")
    if key.startswith(SCORE) or key in FIGURES:
        number = _number(key, value)
        if number is not None:
            return Term("range", key, bounds=(("=" if is_equality else sign, number),))
        if is_equality and key not in FIGURES:
            return Term("is", key, value)
        example = {"cost": "0.5", "duration": "30s", "tokens": "10k"}.get(key, "1")
        raise UnspoolError(
            f"`{shown}` needs a number", hint=f"write it as {written_key}{sign}{example}"
        )
    if key in KEYS and sign == ":":
        return _keyed(key, value)
    if key in KEYS:
        raise UnspoolError(
            f"`{written_key}` takes a colon, not `{sign}`",
            hint=f"write {written(key, value)}; for metadata, {written(META + written_key, value)}",
        )
    if sign in ("=", "!=") or (is_equality and key.startswith(META)):
        return Term("is", label_key(written_key) or META + written_key, value)
    raise _unknown(written_key, sign, value, shown)


def _unknown(key: str, sign: str, value: str, shown: str) -> UnspoolError:
    from difflib import get_close_matches

    known = [*KEYS] if sign == ":" else [*FIGURES]
    if near := get_close_matches(key.lower(), known, 1, 0.7):
        advice = f"did you mean {near[0]}{sign}{one_line(quoted(value))}?"
    elif sign == ":":
        advice = (
            f"for metadata write {key}={one_line(quoted(value))}; the terms are {', '.join(KEYS)}."
        )
    else:
        advice = f"only {', '.join(FIGURES)} and score.NAME compare as numbers."
    return UnspoolError(f"`{key}{sign}` is no term of a query", hint=f'{advice} {AS_TEXT}"{shown}"')


def _keyed(key: str, value: str) -> Term:
    if key == "name":
        return Term("part", key, fold(storable(value)))
    if key == "since":
        start = max(0.0, parse_since(value) or 0.0)
        typed = f"since:{datetime.fromtimestamp(start, UTC).isoformat()}"
        return Term("range", "started", bounds=((">=", start),), typed=typed)
    if key == "day":
        start = (parse_day(value) - date(1970, 1, 1)).days * _DAY_S
        return Term("range", "started", bounds=((">=", start), ("<", start + _DAY_S)))
    if key == "status":
        value = one_of("status", value, STATUSES) or ""
    elif key == "signal":
        from unspool.analysis.signals import rules

        names = [name for name, rule in rules().items() if not rule.hint]
        value = one_of("signal", re.sub("[ -]", "_", value), names) or ""
    elif key == "is":
        value = one_of("kind of run", value, ["replay"]) or ""
    elif key == "has":
        plain = value.lower().removesuffix("s")
        value = label_key(value) or (
            plain if plain in ("group", "problem", "score") else META + value
        )
    return Term("is", key, value.lower() if key == "problem" else value)


def _number(key: str, text: str) -> float | None:
    text = text.strip().lower()
    if key.startswith(SCORE) and text in ("true", "false"):
        return float(text == "true")
    try:
        if key == "duration" and text[-1:].isalpha():
            in_ms = text.endswith("ms")
            return float(text[:-2]) / 1000 if in_ms else parse_duration(text)
        found = _NUMBER.fullmatch(text.strip("$") if key == "cost" else text)
        if found is None or (found[2] and key != "tokens") or found[1].startswith("0,"):
            return None
        return float(found[1].replace(",", "")) * {"k": 1e3, "m": 1e6, "": 1}[found[2]]
    except (ValueError, UnspoolError):
        return None
