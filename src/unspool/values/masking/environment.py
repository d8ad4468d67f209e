"""The secrets that this process has in its environment and on its command line."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unspool.values.masking.looks import is_credential
from unspool.values.masking.names import Secrecy, secrecy
from unspool.values.masking.secrets import find_secrets

# A shorter value may be an ordinary word, unless it also has digits or signs.
ALWAYS_FROM_CHARS = 12
_SHORTEST = 8
_SECRET_WORDS = {"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "PWD", "PAT"}
_SECRET_WORDS |= {"KEYS", "SECRETS", "CREDENTIAL", "CREDENTIALS", "AUTH", "PASSPHRASE", "DSN"}
_PLAIN_ENDINGS = {"FILE", "PATH", "DIR", "URL", "URI", "SOCK", "NAME", "TYPE", "METHOD", "HOST"}


def is_secret_variable(name: str) -> bool:
    return not _SECRET_WORDS.isdisjoint(name.upper().split("_")) or secrecy(name) is Secrecy.SURE


def is_distinctive(secret: str) -> bool:
    """Whether it can be masked wherever it stands, with no harm to other text."""
    if len(secret) >= ALWAYS_FROM_CHARS:
        return True
    return len(secret) >= _SHORTEST and is_credential(secret, Secrecy.SURE)


def environment_secrets(variables: Mapping[Any, Any] | None = None) -> Iterator[str]:
    """Of this process, or in those that it gives to a child."""
    for pair in list((os.environ if variables is None else variables).items()):
        name, value = (os.fsdecode(text).strip() for text in pair)
        is_plain = name == "PWD" or name.upper().split("_")[-1] in _PLAIN_ENDINGS
        is_secret = is_secret_variable(name) and not is_plain
        if is_secret and not _is_path(value) and is_distinctive(value):
            yield value
        yield from filter(is_distinctive, _inside_an_address(value))


def argument_secrets(words: Sequence[str]) -> Iterator[str]:
    """The values of options such as `--api-key`, which the program may print or pass on."""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        option, equals, attached = word.partition("=")
        value = attached if equals else following
        is_secret = option.startswith("--") and secrecy(option) is Secrecy.SURE
        is_value = not value.startswith("--") and not _is_path(value)
        if is_secret and is_value and is_distinctive(value):
            yield value


def _is_path(value: str) -> bool:
    return os.path.isabs(value) and os.path.exists(value)


def _inside_an_address(value: str) -> Iterator[str]:
    """The password of a URL or a connection string, also as a program decodes it."""
    if (
        ("://" in value and "@" in value)
        or (";" in value and "key=" in value.lower())
        or ("password=" in value.lower())
    ):
        from urllib.parse import unquote

        for start, end, _ in find_secrets(value, value.encode("ascii", "replace"), frozenset()):
            yield value[start:end]
            yield unquote(value[start:end])
