"""What two texts have in common, and the numbers, ids, addresses and names that set them apart."""

from __future__ import annotations

import re

# In these scripts no space ends a word.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TERM = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_FILLERS = {
    *("the", "and", "for", "are", "was", "has", "you", "our", "can", "how", "who", "any", "not"),
    *("what", "when", "where", "which", "with", "from", "that", "this", "about", "does", "your"),
}
_STEM = 4
_STREETS = "street|st|avenue|ave|road|rd|drive|dr|lane|ln|boulevard|blvd|way|court|place|square"
_FACT = re.compile(
    rf"""(?<![A-Za-z0-9_])(?:
        [a-z]{{2,10}}://[^\s<>"')\]]*[\w/=]
        | (?<![.+-])[\w.+-]{{0,64}}@[\w-]+(?:\.[\w-]+)*
        | \d{{1,6}}(?:\ [A-Z][a-z]+){{1,3}}\ (?i:{_STREETS})\b
        | (?<![/-])[\w/-]{{2,200}}(?:\.[a-z]{{2,6}})+\b(?:/[\w/?=&%-]*)?
        | (?<![.,])-?\d+(?:[.,:/-]\d+)*(?:(?=(?:st|nd|rd|th|am|pm)\b|-[a-z]+\b)|(?![\w]))
        | (?=[\w-]{{0,80}}\d)\w+(?:-(?=\w*\d)\w+)*
    )""",
    re.VERBOSE | re.ASCII,
)
_AMOUNT = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+\.\d+")
_NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve"),
)
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred"]
_STANDS_FOR = {word: str(number) for number, word in enumerate(_NUMBER_WORDS)}
_STANDS_FOR |= {word: str(10 * number) for number, word in enumerate(_TENS, 2)}
_STANDS_FOR |= {"fifteen": "15", "thousand": "1000", "once": "1", "twice": "2", "$": "usd"}
_STANDS_FOR |= {"dollars": "usd", "€": "eur", "euros": "eur", "£": "gbp"}
_MONTHS = "January February March April May June July August September October November December"
_MONTH = re.compile(rf"\b({'|'.join(_MONTHS.split())})\b")
_MONEY = re.compile(
    r"[$€£] ?(\d[\d,]*(?:\.\d+)?)|(?<![\d,.])(\d[\d,]*(?:\.\d+)?) ?(?:dollars|euros|USD|EUR|€)"
)
_NEGATION = re.compile(r"(?i)\b(?:not?|never|without|non)\b|n't\b")
_NAME = re.compile(r"(?<=[^\s.!?:\"'] )[^\W\d_]{2,}")
_SHORT_WORDS = 3


def terms(text: str) -> set[str]:
    """The starts of the words that carry its meaning."""
    words = _TERM.findall(text.casefold())
    telling = [w for w in words if w not in _FILLERS and (len(w) > 2 or not _is_english(w))]
    return {word.removesuffix("s")[:_STEM] for word in telling or words}


def _is_english(word: str) -> bool:
    return word.isascii() and word.isalpha()


def likeness(one: str, other: str) -> float:
    a, b = terms(one), terms(other)
    return len(a & b) / len(a | b) if a | b else 1.0


def is_prose(one: str, other: str) -> bool:
    """Sentences, and not a name, a label or code."""
    lengths = sorted(len(_TERM.findall(text)) for text in (one, other))
    both = f"{one} {other}"
    has_spaces = len(both.split()) >= 5 or re.search(f"[{UNSPACED}]", both)
    is_code = len(re.findall(r"[{}=<>|;_\\/()\[\]]| --?\w", both)) * 4 > sum(lengths)
    is_long = lengths[0] >= 2 and lengths[1] >= 3 and bool(has_spaces)
    return is_long and not (is_code or both.istitle())


def numbers_in(text: str) -> set[str]:
    """With its ids and addresses."""
    return _facts(text)[0]


def other_facts(before: str, after: str) -> tuple[list[str], list[str]] | None:
    """The numbers, ids and addresses that only the one has, and those that only the other has.

    A number in words, a month, a currency or a code in capitals counts only if it is replaced.
    """
    (old, old_weak), (new, new_weak) = _facts(before), _facts(after)
    lost, gained = old - new - new_weak, new - old - old_weak
    sums = [{_plain(a or b) for a, b in _MONEY.findall(text)} for text in (before, after)]
    if all(sums):  # The amount and the order's number may have changed places.
        lost, gained = lost | (sums[0] - sums[1]), gained | (sums[1] - sums[0])
    weak = _absent(old_weak - new_weak - new, after), _absent(new_weak - old_weak - old, before)
    if all(weak):
        lost, gained = lost | weak[0], gained | weak[1]
    return (sorted(lost), sorted(gained)) if lost or gained else None


def swaps_a_fact(before: str, after: str) -> bool:
    return all(other_facts(before, after) or [False])


def _facts(text: str) -> tuple[set[str], set[str]]:
    text = re.sub(r"(?<!\S)-([$€£])", r"\1 -", text)
    words = re.findall(r"[A-Za-z]+|[$€£]", _FACT.sub(" ", text))
    codes = {word.lower() for word in words if word.isupper() and len(word) > 2}
    spelled = {_STANDS_FOR[word] for word in map(str.lower, words) if word in _STANDS_FOR}
    return set(map(_plain, _FACT.findall(text))), codes | spelled | set(_MONTH.findall(text))


def _plain(fact: str) -> str:
    """1,200.50 is 1200.5."""
    if not _AMOUNT.fullmatch(fact):
        return fact if "://" in fact else fact.lower()
    digits = fact.replace(",", "")
    return re.sub(r"\.0{1,2}$|(?<=\.\d)0$", "", digits)


def _absent(words: set[str], text: str) -> set[str]:
    return words - set(re.findall(r"[a-z]+", text.lower()))


def asks_the_same(before: str, after: str) -> bool:
    """Whether the answer to the one query may stand for that to the other."""
    swaps_a_name = all(
        {name for name in _names(one) if not terms(name) <= known}
        for one, known in ((before, terms(after)), (after, terms(before)))
    )
    words = [set(_TERM.findall(text.lower())) for text in (before, after)]
    is_negated = bool(_NEGATION.search(before)) != bool(_NEGATION.search(after)) or any(
        f"un{word}" in words[0] ^ words[1] for word in words[0] ^ words[1]
    )
    # A number that is merely added narrows a query. One in the place of other words changes it.
    lost, gained = other_facts(before, after) or ([], [])
    is_other = (gained and terms(before) - terms(after)) or (lost and terms(after) - terms(before))
    alike = likeness(before, after)
    # Between texts that differ in much else, a "not" is only a turn of phrase.
    return alike > 0 and not (swaps_a_name or is_other or (is_negated and alike >= 0.5))


def _names(text: str) -> list[str]:
    """Any word has a capital at the start of a sentence, but a few keywords are no sentence."""
    words = text.split() if len(text.split()) <= _SHORT_WORDS else _NAME.findall(text)
    return [word for word in words if word[0].isupper() and word.lower() not in _FILLERS]
