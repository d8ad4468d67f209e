"""One message without what is surely its run's own data: ids, numbers and dates.

What else varies is known only from many messages, and is left to `grouping`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from http import HTTPStatus

from unspool.analysis.tool_results import gist
from unspool.model.text import one_line

HOLE = "…"
LONGEST = 400
# Those that providers and proxies have added are 499, 52x and 530.
STATUSES = {str(code) for code in (*map(int, HTTPStatus), 499, *range(520, 531)) if code >= 400}
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no space between words; Korean none after ids.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W{UNSPACED}]"
NAMES_A_CODE = r"(?i:code|status|http|errno|error|signal)\W{1,4}"

_IN_ID = rf"(?:{LETTER}|-)"
_OPENING, _CLOSING = "“«„「\u2018", "”»“」\u2019"
_CALENDAR = (
    r"\b(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|Jan(?:uary)?|May|June?"
    r"|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|(?:Nov|Dec)(?:ember)?|[AP]M)\b\.?"
)
_PIECES = re.compile(
    # The name of a field stays, and so does a code that is called one.
    rf"""(?P<kept>(?:(?<=[{{,])|(?<=, ))["'][\w-]+["']: ?["']?"""
    rf"|{NAMES_A_CODE}\d{{1,4}}(?!{_IN_ID}|\.\d))"
    rf"|[{_OPENING}][^{_OPENING}{_CLOSING}]{{1,40}}[{_CLOSING}]"
    rf"|(?<![\w.+-])[\w.+-]+@[\w.-]*\w"
    rf"|(?<!{_IN_ID})(?P<word>{_IN_ID}+(?:(?<=\d)[.,:]\d{_IN_ID}*)*)"
)
_HEX = re.compile(r"[a-f]{6,}|[A-F]{6,}")
_CASE_RUNS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DATE = re.compile(rf"(?:{_CALENDAR},? )*{HOLE}(?:,? (?:of )?{_CALENDAR})*")
# A short quote that holds any data is data as a whole.
_QUOTED = re.compile(
    rf"""(?<!{LETTER})(["'`])(?=[^"'`]{{0,80}}{HOLE})"""
    rf"""[^\s"'`]{{1,80}}(?: [^\s"'`]{{1,40}}){{0,2}}\1(?!{LETTER})"""
)
_HOLES = re.compile(rf"""(["'`]?){HOLE}\1(?:[ ,/]*\1{HOLE}\1)+""")


def pattern_of(message: str, given: Sequence[str]) -> str:
    """`given` are the texts that it may repeat, such as arguments, the longest first."""
    text = " ".join(gist(message)[:1000].split())
    for value in given:
        if len(value) >= 3 and value in text and value not in STATUSES:
            text = re.sub(rf"(?<!{LETTER}){re.escape(value)}(?!{LETTER})", HOLE, text)
    # As in "no such column: price", where the argument is a whole query.
    said, colon, last = text.rpartition(": ")
    if colon and last.isidentifier() and any(last in re.split(r"\W+", v[:2000]) for v in given):
        text = said + colon + HOLE
    text = _QUOTED.sub(rf"\1{HOLE}\1", _DATE.sub(HOLE, _PIECES.sub(_kept, text)))
    return one_line(_HOLES.sub(rf"\1{HOLE}\1", text), LONGEST)


def _kept(found: re.Match[str]) -> str:
    word = found["word"]
    return found["kept"] or (word if word and not _is_data(word) else HOLE)


def _is_data(word: str) -> bool:
    """A number that may be an HTTP status stays, until other messages show that it is none."""
    if any(map(str.isdigit, word)):
        return word not in STATUSES
    end = re.split("[_-]", word)[-1]
    changes_case_at_random = len(end) >= 8 and 3 * len(_CASE_RUNS.findall(end)) > max(len(end), 9)
    return changes_case_at_random or bool(_HEX.fullmatch(word))
