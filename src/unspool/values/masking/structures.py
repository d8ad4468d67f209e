"""Secrets whose name stands beside them in a list or a record, and not as their key."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import compress, pairwise, repeat
from typing import Any

from unspool.model.tags import mask_of
from unspool.values.masking.findings import compiled
from unspool.values.masking.looks import has_scheme, is_credential, is_place, is_placeholder
from unspool.values.masking.masker import Masker, replaced
from unspool.values.masking.names import Secrecy

_NAMING_KEYS = ("name", "Name", "key", "Key", "header", "ParameterKey", "field", "variable")
_LONGEST_NAME = 100
_LONGEST_COMMAND = 1000
_SHORTEST_PIN = 1000


def is_secret_field(name: str, value: Any, secrecy: Secrecy) -> bool:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        if secrecy is Secrecy.MAYBE:
            return is_credential(value, secrecy)
        return not is_placeholder(value) and not (name.lower() == "pwd" and is_place(value))
    if isinstance(value, list | tuple | set | frozenset):
        texts = (item for item in tuple(value) if isinstance(item, str))
        is_login = name == "auth" and isinstance(value, tuple) and len(value) == 2
        is_sure = secrecy is Secrecy.SURE or is_login
        return bool(value) and (is_sure or any(is_credential(text, secrecy) for text in texts))
    if isinstance(value, int):
        return secrecy is Secrecy.SURE and value >= _SHORTEST_PIN
    return secrecy is Secrecy.SURE and isinstance(value, dict) and bool(value)


def name_in(record: Mapping[Any, Any]) -> str:
    """What a record such as `{"name": "DB_PASSWORD", "value": ...}` calls its value."""
    names = (name for name in map(record.get, _NAMING_KEYS) if type(name) is str)
    return next(names, "")[:_LONGEST_NAME]


def without_secrets(items: tuple[Any, ...], masker: Masker) -> tuple[Any, ...]:
    """A header's pair or a command's arguments, with what the other items show to be secret."""
    if len(items) == 2 and _is_secret_pair(*items, masker):
        mask = mask_of("secret")
        return items[0], mask.encode() if type(items[1]) is bytes else mask
    if len(items) > _LONGEST_COMMAND:
        return items
    texts = items if set(map(type, items)) == {str} else [x for x in items if type(x) is str]
    dashed = compress(texts, map(str.startswith, texts, repeat("-")))
    return _masked_command(items, masker) if any(map(_is_option, dashed)) else items


def _is_secret_pair(name: Any, value: Any, masker: Masker) -> bool:
    """Two names of fields make a pair too, so the value must also look like a secret."""
    if type(name) is bytes and type(value) is bytes:
        name, value = name[:_LONGEST_NAME].decode("latin-1"), value.decode("latin-1")
    if type(name) is not str or type(value) is not str or len(name) > _LONGEST_NAME:
        return False
    secrecy = masker.secrecy(name)
    if secrecy is Secrecy.SURE and (has_scheme(value) or "=" in value):
        return True
    return secrecy is not Secrecy.NONE and is_credential(value, secrecy)


def _is_option(item: Any) -> bool:
    return type(item) is str and item.startswith("-") and bool(compiled(r"--?\w").match(item))


def _masked_command(items: tuple[Any, ...], masker: Masker) -> tuple[Any, ...]:
    """The rules for text are run on the whole line, and their findings go back to the items."""
    words = [item if type(item) is str else "_" for item in items]
    for at, (option, value) in enumerate(pairwise(words), 1):
        if _is_option(option) and "=" not in option and masker.secrecy(option) is Secrecy.SURE:
            words[at] = value.replace(" ", "+")  # The whole item is the value.
    found = sorted(masker.find(" ".join(words)), reverse=True)
    masked, start = list(items), 0
    for at, word in enumerate(words):
        inside = []
        while found and found[-1][0] < start + len(word):
            begin, end, kind = found.pop()
            # A value that is an item of its own is secret to its end.
            end = len(word) if begin <= start else min(end - start, len(word))
            inside.append((max(0, begin - start), end, kind))
        if inside and type(items[at]) is str:
            masked[at] = replaced(items[at], inside)
        start += len(word) + 1
    return tuple(masked)
