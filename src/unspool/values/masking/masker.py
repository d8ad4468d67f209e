"""Mask one text by all the rules that are on. A mask names only its kind."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from weakref import WeakSet

from unspool.model.events import REF, TAG
from unspool.model.interrupts import ignored
from unspool.model.tags import MASK_PATTERN, mask_of
from unspool.settings import Settings
from unspool.this_process import State, with_real_paths
from unspool.values.masking.dotenv import files_nearby, secrets_in
from unspool.values.masking.environment import (
    argument_secrets,
    environment_secrets,
    is_distinctive,
)
from unspool.values.masking.findings import UNQUOTED, Finding, compiled
from unspool.values.masking.names import Secrecy, normal_name, secrecy
from unspool.values.masking.secrets import find_secrets

MAX_REMEMBERED = 1000
_MIN_REMEMBERED_CHARS = 3
_WHOLE_WORD_BELOW = 8
_LOOK_BACK = 1000  # Further than any rule reaches, but across a word with no space.
_LONGEST_PLAIN_NAME = 100
_MAX_CLEAN = 20_000
_CLEAN_BETWEEN_RUNS = 1000
_DATA_URL = r"data:[\w/+.;=-]{0,100};base64,[A-Za-z0-9+/]*+=*"
# The keys under which a record holds what another of its fields names.
RECORD_VALUES = ("value", "Value", "ParameterValue")

# Named by `@tool(redact=...)`. They hold everywhere, as a model states them before the tool runs.
tool_fields: set[str] = set()
# Typed at a prompt or read from a .env file. They too hold whatever a run's rules are.
_known_secrets: dict[str, str] = {}
_maskers: WeakSet[Masker] = WeakSet()


class Masker:
    """`clean` holds the hashes of texts that need no mask; `version` counts changes of rules."""

    def __init__(
        self,
        pii: bool = False,
        fields: tuple[str, ...] = (),
        patterns: tuple[str, ...] = (),
        function: Callable[[str], str] | str | None = None,
        kept: tuple[str, ...] = (),
    ) -> None:
        self.pii = pii
        self.patterns = [re.compile(pattern) for pattern in patterns]
        self.function = function
        self.clean: set[int] = set()
        self.version = 0
        self.values: dict[str, str] = {}
        self.fields: frozenset[str] = frozenset()
        self.plain_names: set[str] = set()
        self.plain_attrs: set[tuple[Any, ...]] = set()  # The items of small, unchanged dicts.
        self._own_fields = frozenset(map(normal_name, fields))
        self._kept = frozenset(map(normal_name, kept))
        self._field_pattern: re.Pattern[str] | None = None
        self._tool_field_count = -1
        self._environment: dict[Any, Any] = {}
        self._from_environment = dict.fromkeys(argument_secrets(sys.orig_argv), "secret")
        self._learned: dict[str, str] = {}
        _maskers.add(self)

    def refresh(self) -> None:
        """Take in variables that were set late, as by `.env`, and tools that were just defined."""
        # Comparing the raw table takes a microsecond; going through `os.environ` takes a hundred.
        environment = getattr(os.environ, "_data", os.environ)
        if environment != self._environment:
            self._environment = dict(environment)
            self._from_environment |= dict.fromkeys(environment_secrets(), "secret")
            self._rules_changed()
        if len(tool_fields) != self._tool_field_count:
            self._tool_field_count = len(tool_fields)
            self.fields = self._own_fields | {normal_name(name) for name in tuple(tool_fields)}
            if self.fields:
                from unspool.values.masking.fields import field_pattern

                self._field_pattern = field_pattern(self.fields)
            self._rules_changed()

    def _rules_changed(self) -> None:
        self.values = self._learned | self._from_environment | _known_secrets
        self.clean.clear()
        self.plain_names.clear()
        self.plain_attrs.clear()
        self.version += 1

    def rest(self) -> None:
        """No run is open, so most of the texts that were seen will not come back."""
        if len(self.clean) > _CLEAN_BETWEEN_RUNS:
            self.clean.clear()
            self.plain_names.clear()

    def secrecy(self, name: str) -> Secrecy:
        found = secrecy(name)
        return Secrecy.NONE if found and normal_name(name) in self._kept else found

    def field_kind(self, name: str) -> str:
        """`field` if the user named it, `secret` if its value has to be looked at, else empty."""
        if self.fields and normal_name(name) in self.fields:
            return "field"
        return "secret" if name in RECORD_VALUES or (secrecy(name) and self.secrecy(name)) else ""

    def is_plain_name(self, name: str) -> bool:
        """Whether it neither needs a mask nor calls for one. Such go into `plain_names`."""
        if name in (TAG, REF) or self.field_kind(name) or not self.is_clean(name):
            return False
        if len(self.plain_names) > _MAX_CLEAN:
            self.plain_names.clear()
        if len(name) < _LONGEST_PLAIN_NAME and name[:1] != "-" and "\\" not in name:
            self.plain_names.add(name)
        return True

    def is_clean(self, text: str) -> bool:
        return self.mask(text) is text and (text.isascii() or _is_unicode(text))

    def remember(self, values: Iterable[str], kind: str) -> None:
        """Mask these wherever they come back."""
        new = [
            value
            for value in values
            if (len(value) >= _MIN_REMEMBERED_CHARS if kind == "field" else is_distinctive(value))
            and value not in self._learned
            and "[REDACTED:" not in value
        ]
        if new:
            learned = [*self._learned.items(), *((value, kind) for value in new)]
            self._learned = dict(learned[-MAX_REMEMBERED:])
            self._rules_changed()

    def mask(self, text: str, earlier: tuple[str, int] | None = None) -> str:
        """`earlier` is a text that begins as this one does, and how far."""
        key = hash(text)
        if key in self.clean:
            return text
        masked = with_real_paths(text) if State.scratch_prefixes else text
        is_known = earlier and masked is text and self._adds_no_secret(text, *earlier)
        if not is_known and (found := self.find(masked)):
            masked = replaced(masked, found)
        if self.function:
            masked = self._by_function(masked)
        if masked is text and (text.isascii() or _is_unicode(text)):
            self.note_clean(key)
        return masked

    def note_clean(self, key: int) -> None:
        if len(self.clean) > _MAX_CLEAN:
            self.clean.clear()
        self.clean.add(key)

    def _adds_no_secret(self, text: str, earlier: str, shared: int) -> bool:
        """Look only at the end of a text that has grown, from a little before what is new."""
        if self.patterns or hash(earlier) not in self.clean:
            return False
        start = shared - _LOOK_BACK - max(map(len, self.values), default=0)
        end = text[text.rfind(" ", 0, max(0, start)) + 1 :]
        # The two halves of a Kubernetes secret may lie far apart.
        return "ata:" not in end and "kind: Secret" not in end and not self.find(end)

    def mask_bytes(self, data: bytes) -> bytes:
        """Text in any encoding is masked by every rule, and other data by the known values."""
        try:
            errors = "strict" if b"\0" in data else "surrogateescape"
            return self.mask(data.decode(errors=errors)).encode(errors=errors)
        except UnicodeError:
            for value, kind in self.values.items():
                if len(value) >= _WHOLE_WORD_BELOW:
                    data = data.replace(value.encode(errors="replace"), mask_of(kind).encode())
            return data

    def find(self, text: str) -> list[Finding]:
        if text.startswith("data:") and compiled(_DATA_URL).fullmatch(text):
            return []
        found = self._find(text)
        if "\\" in text or "%" in text or "&" in text or "\x1b" in text:
            from unspool.values.masking.escapes import find_escaped

            found += find_escaped(text, self._find)
        return found

    def _find(self, text: str) -> list[Finding]:
        raw = text.encode("ascii", "replace")
        found = find_secrets(text, raw, self._kept)
        if self._field_pattern:
            from unspool.values.masking.fields import find_fields, leaves

            fields = list(find_fields(text, self._field_pattern))
            found += [finding for finding, _ in fields]
            self.remember(leaves([value for _, value in fields]), "field")
        values = self.values
        for value in filter(text.__contains__, values):
            found += [(*place.span(), values[value]) for place in _literal(value).finditer(text)]
        if self.pii:
            from unspool.values.masking.personal import find_personal

            found += find_personal(text, raw)
        for pattern in self.patterns:
            found += [(*place.span(), "custom") for place in pattern.finditer(text) if place[0]]
        return found

    def _by_function(self, text: str) -> str:
        if isinstance(self.function, str):
            from unspool.values.importing import find_object

            name, self.function = self.function, _refuse
            self.function = find_object(name)
        masked = self.function(text)  # type: ignore[misc]
        if not isinstance(masked, str):
            raise TypeError("a redaction function must return text")
        return text if masked == text else masked


def _is_unicode(text: str) -> bool:
    """JSON cannot hold half of a surrogate pair."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _refuse(text: str) -> str:
    raise ImportError("the redaction function could not be loaded")


def _literal(value: str) -> re.Pattern[str]:
    short = len(value) < _WHOLE_WORD_BELOW and value.isascii()
    return re.compile(rf"(?a)(?<!\w){re.escape(value)}(?!\w)" if short else re.escape(value))


def replaced(text: str, found: list[Finding]) -> str:
    """Findings that overlap become one mask, and masks that are there already stay as they are."""
    if "[REDACTED:" in text:
        found = found + [(*mask.span(), "") for mask in re.finditer(MASK_PATTERN, text)]
    pieces, position = [], 0
    for start, end, kind in sorted(found, key=lambda item: (item[0], -item[1], bool(item[2]))):
        if start >= position:
            mask = f'"{mask_of("field")}"' if kind == UNQUOTED else mask_of(kind)
            pieces += [text[position:start], mask if kind else text[start:end]]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def add_secrets(values: Iterable[str]) -> None:
    """Mask these in every run of this process, as those of its environment are."""
    if new := {value for value in values if "[REDACTED:" not in value} - _known_secrets.keys():
        _known_secrets.update(dict.fromkeys(new, "secret"))
        for masker in list(_maskers):
            masker._rules_changed()


@lru_cache(maxsize=16)
def _read_dotenv_files(cwd: str, changed: float) -> None:
    add_secrets(secrets_in(files_nearby(cwd)))


_shared = lru_cache(maxsize=16)(Masker)


def masker_for(settings: Settings) -> Masker:
    """Runs with the same rules share a masker, and so the values that it has learned."""
    with ignored(OSError):  # The working folder is gone.
        _read_dotenv_files(os.getcwd(), os.access(".env", os.F_OK) and os.path.getmtime(".env"))
    return _shared(
        "pii" in settings.redact,
        settings.redact_fields,
        settings.redact_patterns,
        settings.redact_function,
        settings.keep_fields,
    )
