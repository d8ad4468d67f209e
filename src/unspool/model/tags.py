"""Typed values as a reader sees them: plain JSON, with what was left out said in words."""

from __future__ import annotations

from typing import Any

from unspool.model.events import TAG

MASK_PATTERN = r"\[REDACTED:[a-z_]+\]"


def mask_of(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def cut(start: str, size: int | None, why: str) -> dict[str, Any]:
    return {TAG: "cut", "v": start, "size": size, "why": why}


def untagged(typed: dict[str, Any]) -> Any:
    """The plain form of one typed value whose parts are plain already."""
    tag, value = typed[TAG], typed.get("v")
    if tag == "dict":
        return {key if isinstance(key, str) else str(key): item for key, item in value or ()}
    if tag == "cut":
        size = f"; the size was {typed['size']:,}" if typed.get("size") else ""
        return f"{value}[CUT: {typed.get('why')}{size}]"
    if tag == "text":
        return surrogates_restored(str(value)).encode(errors="backslashreplace").decode()
    return value


def surrogates_restored(escaped: str) -> str:
    return escaped.encode().decode("unicode_escape")


def comparable(value: Any, whole: bool = True) -> Any:
    """An encoded value without its tags, and with sets in order.

    Unless `whole`, an object's private attributes and an opaque one's content do not count.
    """
    if type(value) is list:
        return [comparable(item, whole) for item in value]
    if type(value) is not dict:
        return value
    fields = {name: comparable(item, whole) for name, item in value.items()}
    if TAG not in fields:
        return fields
    if fields[TAG] in ("set", "frozenset"):
        return sorted(fields["v"], key=repr)
    if fields[TAG] == "opaque":
        digest = f" #{fields['digest']}" if whole and "digest" in fields else ""
        varying = f" ~{fields['varying']}~" if whole and "varying" in fields else ""
        return f"{fields.get('class')}{digest}{varying}"
    if fields[TAG] == "error":
        return [fields.get("class"), fields.get("message")]
    rest = [fields[name] for name in ("with", "fields") if whole and name in fields]
    return [untagged(fields), *rest] if rest else untagged(fields)


def plain(value: Any) -> Any:
    """A copy of an encoded value without its tags."""
    if type(value) is list:
        return [plain(item) for item in value]
    if type(value) is not dict:
        return value
    fields = {name: plain(item) for name, item in value.items()}
    return untagged(fields) if TAG in fields else fields
