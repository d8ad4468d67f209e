"""Find e-mail addresses, and phone, card, social security and bank account numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from unspool.values.masking.findings import Finding

_DIGITS = bytes(ord("0" if chr(byte) in "0123456789" else "x") for byte in range(256))
_SEPARATORS = b" -.()/"
_ENOUGH_DIGITS = b"0" * 7

_LOCAL_PART = re.compile(r"[\w.%+'-]{0,63}\w")  # Matched on reversed text.
_DOMAIN = re.compile(r"(?:[A-Za-z0-9\u00c0-\u024f-]{1,63}\.){1,8}[A-Za-z]{2,24}")
_NUMBER_RUN = re.compile(r"[\d ()./-]*")
_NUMBERS = re.compile(
    r"(?<![\w+#-])(?<!\d[./])(?:"
    r"(?P<iban>[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?)"
    r"|(?P<card>[2-6]\d{3}(?P<gap>[ -]?)(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5})"
    r"|[46]\d{18})"
    r"|(?P<ssn>(?!000|666)\d{3}(?P<dash>[ -])\d\d(?P=dash)\d{4})"
    r"|(?P<phone>\+[1-9](?:[ .-]?\(?\d\)?){7,14}"
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"
    r"|\(?0[1-9]\d{0,3}\)?[ -]\d{3,4}[ -]?\d{3,4}|0[1-9](?:[ .]\d\d){4})"
    r"|(?P<bare>\d{9,11}|\d{3}-\d{4})"
    r")(?![\w]|[.-]\d)",
    re.ASCII,
)
_LABEL = re.compile(
    r"\b(?:(?P<id>order|invoice|tracking|ticket|ref|reference|sku|id)|(?P<ssn>ssn|social security)"
    r"|(?P<phone>phone|tel|telephone|mobile|cell|fax|call(?: me| us)?(?: at| on)?))"
    r"(?:[ _](?:number|no|id))?(?: is)?[\W_]{0,5}\Z",
    re.IGNORECASE,
)


def find_personal(text: str, raw: bytes) -> list[Finding]:
    """`raw` is `text` with one byte for each character."""
    found = list(_addresses(text)) if "@" in text else []
    if _ENOUGH_DIGITS in raw.translate(_DIGITS, _SEPARATORS):
        found += _numbers(text, raw.translate(_DIGITS))
    return found


def _addresses(text: str) -> Iterator[Finding]:
    at = -1
    while (at := text.find("@", at + 1)) >= 0:
        domain = _DOMAIN.match(text, at + 1)
        if domain and (local := _LOCAL_PART.match(text[max(0, at - 64) : at][::-1])):
            yield at - local.end(), domain.end(), "email"


def _numbers(text: str, digits: bytes) -> Iterator[Finding]:
    end = 0
    while (start := digits.find(b"0", end)) >= 0:
        end = _NUMBER_RUN.match(text, start).end()  # type: ignore[union-attr]
        if digits.count(b"0", start, end) < 7:
            continue
        # An IBAN has letters before and after its digits.
        for match in _NUMBERS.finditer(text, max(0, start - 24), end + 24):
            if match.start() < end and (finding := _confirmed(text, match)):
                yield finding


def _confirmed(text: str, match: re.Match[str]) -> Finding | None:
    start, end = match.span()
    if match["iban"]:
        # The last group may be the next word, in capitals.
        for candidate in (match[0], match[0].rpartition(" ")[0]):
            if _is_iban(candidate.replace(" ", "")):
                return start, start + len(candidate), "iban"
        return None
    found = _LABEL.search(text[max(0, start - 32) : start])
    label = found.lastgroup if found else None
    if match["card"]:
        is_id = label == "id" and not match["gap"]
        return (start, end, "card") if _passes_luhn(match[0]) and not is_id else None
    if match["bare"]:
        return (start, end, label) if label in ("ssn", "phone") else None
    if label == "id" and not match[0].startswith(("+", "(")):
        return None
    return start, end, "ssn" if match["ssn"] else "phone"


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_iban(code: str) -> bool:
    return len(code) >= 15 and int("".join(str(int(c, 36)) for c in code[4:] + code[:4])) % 97 == 1
