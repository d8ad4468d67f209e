"""A span's attributes. What is read is taken out, so that the rest can be kept as it is."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from math import isfinite
from typing import Any

from unspool.providers.loose import Json, count

_MAX_KEY_PARTS = 12


class Attributes:
    def __init__(self, values: Json) -> None:
        self._values = dict(values)

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def has_any(self, prefixes: tuple[str, ...]) -> bool:
        return any(key.startswith(prefixes) for key in self._values)

    def get(self, *keys: str) -> Any:
        """The value of the first of these keys that has one."""
        for key in keys:
            if (value := self._values.get(key)) is not None:
                return value
        return None

    def word(self, *keys: str) -> str:
        return str(self.get(*keys) or "").strip().lower()

    def take(self, *keys: str) -> Any:
        """Like `get`. Keys that say the same are taken out too; one that differs stays."""
        value = self.get(*keys)
        for key in keys if value is not None else ():
            if self._values.get(key) == value:
                del self._values[key]
        return value

    def take_count(self, *keys: str) -> int | None:
        return count(number(self.take(*keys)))

    def take_list(self, prefix: str) -> list[Json]:
        """The list of objects that was flattened into `prefix.0.name`, `prefix.1.name`, ..."""
        start, root = f"{prefix}.", dict[str, Any]()
        for key in [key for key in self._values if key.startswith(start)]:
            path = key[len(start) :].split(".", _MAX_KEY_PARTS)
            if not _is_index(path[0]):
                continue
            holder = root
            for part in path[:-1]:
                if not isinstance(holder.get(part), dict):
                    holder[part] = {}
                holder = holder[part]
            holder[path[-1]] = self._values.pop(key)
        return [item for item in _listed(root) if isinstance(item, dict)] if root else []

    def keep(self, wanted: Callable[[str], bool]) -> None:
        self._values = {key: value for key, value in self._values.items() if wanted(key)}

    def rest(self) -> Json:
        """Names without a dot get a prefix, since some of those mean something in a run file."""
        return {k if "." in k else f"attribute.{k}": v for k, v in self._values.items()}


def number(value: Any) -> float | None:
    """Some stores keep every attribute as text."""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            return found if isfinite(found := float(value)) else None
    return None


def _is_index(part: str) -> bool:
    return part.isascii() and part.isdecimal() and len(part) < 10


def _listed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value and all(map(_is_index, value)):
        return [_listed(value[key]) for key in sorted(value, key=int)]
    return {key: _listed(item) for key, item in value.items()}
