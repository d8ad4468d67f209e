"""Fields that the user named: find them in JSON text, and remember the values that they held."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from unspool.model.events import TAG
from unspool.values.masking.findings import UNQUOTED, Finding

_SCHEMA_WORDS = {"type", "title", "description", "anyOf", "$ref", "enum", "items", "default"}
_SCHEMA_WORDS |= {"properties", "required", "additionalProperties", "format", "pattern"}
_SCHEMA_WORDS |= {"minimum", "maximum", "minLength", "maxLength", "examples", "nullable"}
_SCHEMA_TYPES = ("string", "integer", "number", "boolean", "object", "array")
_VALUE = re.compile(r"\"((?:[^\"\\]|\\.?)*+)(\"?)|'([^']*+)('?)|[\w.+-]++")


def is_schema(value: Any) -> bool:
    """Whether this describes a field in a tool's schema, and is not the field's value."""
    if not isinstance(value, dict) or not value.keys() <= _SCHEMA_WORDS:
        return False
    return str(value.get("type")).lower() in _SCHEMA_TYPES or "$ref" in value or "anyOf" in value


def field_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Matches `"name": ` as in JSON, and `name=` as in the text of a Python object."""
    choices = "|".join("[_ -]?".join(map(re.escape, name)) for name in sorted(names))
    return re.compile(rf"([\"'])(?:{choices})\1\s{{0,9}}:\s{{0,9}}|\b(?:{choices})=", re.IGNORECASE)


def find_fields(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[Finding, Any]]:
    """Each named field's place, and its value if that is complete."""
    position = 0
    while field := pattern.search(text, position):
        start = position = field.end()
        if text.startswith(("{", "["), start) and not text.startswith("[REDACTED:", start):
            value, position = _container(text, start)
            if not is_schema(value):
                yield (start, position, UNQUOTED), value
        elif found := _VALUE.match(text, start):
            position = found.end()
            if found.lastindex:
                group = found.lastindex - 1
                if found[group] and not found[group].startswith("[REDACTED:"):
                    yield (*found.span(group), "field"), found[group + 1] and found[group]
            elif found[0] not in ("null", "None"):
                value = found[0] if position < len(text) else None
                yield (start, position, UNQUOTED if field[1] else "field"), value


def _container(text: str, start: int) -> tuple[Any, int]:
    depth = 0
    for token in re.compile(r"\"(?:[^\"\\]|\\.?)*+\"?|[\[\]{}]").finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            try:
                return json.loads(text[start : token.end()]), token.end()
            except (ValueError, RecursionError):
                return None, token.end()
    return None, len(text)


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers in an encoded value."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            stack += [item.get("v")] if TAG in item else item.values()
        elif isinstance(item, list):
            stack += item
        elif item is not None and not isinstance(item, bool):
            yield str(item)
