"""What a value looks like: a credential, or a word, a path, a placeholder or code."""

from __future__ import annotations

from unspool.values.masking.findings import compiled
from unspool.values.masking.names import Secrecy, secrecy

_LOOKED_AT = 200
_LONGEST_WORD = 15
_PLACEHOLDER = (
    r"(?s)\[REDACTED:.*|\$\{.*|\$\(.*|\$[A-Z_][A-Z\d_]*|\$[a-z_]+|\{\{.*|\{[\w.\[\]']*\}"
    r"|<[\w /|-]*>|%s|%\(\w+\)s|%\w+%|[*.xX\u2022\u2026_-]*"
)
_PLACE = r"[a-z+]+://|~?\.{0,2}/[\w.-]+(?:/[a-z_.-]|\.[a-z]+$)|/[a-z]*$|[A-Za-z]:\\|arn:"
_SCHEME = r"(?i)(?:basic|bearer|token|digest|bot|apikey|negotiate|ntlm|ssws) +\S{6}"


def is_placeholder(value: str) -> bool:
    """A mask, or what a template or a shell would replace."""
    return compiled(_PLACEHOLDER).fullmatch(value[:_LOOKED_AT]) is not None


def is_place(value: str) -> bool:
    """A path or an address: it says where a secret is kept."""
    return compiled(_PLACE).match(value) is not None


def has_scheme(value: str) -> bool:
    """As in an `Authorization` header."""
    return compiled(_SCHEME).match(value) is not None


def is_random(value: str) -> bool:
    """Whether some stretch of it is made of no words."""
    for stretch in compiled(r"[A-Za-z\d]{8,}").findall(value[:_LOOKED_AT]):
        pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(stretch)
        is_choppy = len(pieces) >= 4 and len(stretch) < 3.2 * len(pieces)
        is_long_and_mixed = len(stretch) > _LONGEST_WORD and not stretch.isalpha()
        if is_choppy or is_long_and_mixed or max(map(len, pieces)) > _LONGEST_WORD:
            return True
    return False


def is_credential(value: str, name: Secrecy) -> bool:
    """For a value that only may be a secret: its name is vague, or merely stands before it."""
    if has_scheme(value):
        return not is_placeholder(value.split()[1]) and is_credential(value.split()[1], name)
    start = value[:_LOOKED_AT]
    shortest = 6 if name is Secrecy.SURE else 8
    if len(value) < shortest or " " in start or is_placeholder(value) or is_place(value):
        return False
    if not start.isascii() or start.isdigit():
        return False
    if is_random(value):
        return True
    has_letters_and_more = compiled(r"(?=.*?[A-Za-z]{2}).*?(?:\d|[!@#$%^&*+]\w)").match(start)
    is_name = secrecy(value) or compiled(r"[A-Za-z]\w*(?:\.[A-Za-z_]\w*)+").fullmatch(start)
    return bool(has_letters_and_more) and not is_name
