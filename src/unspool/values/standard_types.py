"""The encoded form of the standard library's values that have a text of their own."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from unspool.model.events import TAG
from unspool.values.objects import class_name

# By name, so that these modules are not imported for a program that does not use them.
_TAGS = {"decimal:Decimal": "decimal", "uuid:UUID": "uuid", "builtins:complex": "complex"}
_TAGS |= {f"datetime:{tag}": tag for tag in ("datetime", "date", "time", "timedelta")}
_TAGS |= {f"pathlib{place}:PurePath": "path" for place in ("", "._local")}
_EXACT_DAYS = 10_000  # Up to here, seconds as a float hold every microsecond.


@lru_cache(maxsize=1024)
def _base_of(kind: type) -> type | None:
    return next((base for base in kind.__mro__ if class_name(base) in _TAGS), None)


def standard_form(value: Any, kind: type) -> dict[str, Any] | None:
    base: Any = _base_of(kind)
    if base is None:
        return None
    tag = _TAGS[class_name(base)]
    found: dict[str, Any] = {TAG: tag}
    if kind is not base and not (tag == "path" and kind.__name__ == "PosixPath"):
        found["class"] = class_name(kind)
    if tag == "timedelta":
        exact = {"exact": [value.days, value.seconds, value.microseconds]}
        found |= exact if abs(value.days) > _EXACT_DAYS else {}
        return found | {"v": base.total_seconds(value)}
    if tag in ("datetime", "time"):
        found |= _zone_of(value)
    return found | {
        "v": base.isoformat(value) if hasattr(base, "isoformat") else base.__str__(value)
    }


def _zone_of(moment: Any) -> dict[str, Any]:
    zone = moment.tzinfo
    found: dict[str, Any] = {"fold": 1} if moment.fold else {}
    if key := getattr(zone, "key", None):
        found["zone"] = key
    elif class_name(type(zone)) == "datetime:timezone":
        if len(made_with := zone.__getinitargs__()) > 1:
            found["zone_name"] = made_with[1]
    elif zone is not None:
        found["zone_class"] = class_name(type(zone))
    return found


def as_built_in(value: Any, base: Any) -> Any:
    """The plain value in an instance of a subclass, whichever methods that overrides."""
    if base is str:
        return str.__str__(value)
    if base in (int, float):
        return base.__pos__(value)
    if base in (bytes, bytearray):
        return bytes(memoryview(value))
    return base(base.__iter__(value))
