"""Node's values and errors, as a run keeps them. See preload/encode.cjs."""

from __future__ import annotations

import os
import re
from base64 import b64decode
from functools import reduce
from operator import getitem
from typing import Any
from urllib.parse import unquote

from unspool.model.keys import Info
from unspool.providers.loose import obj, string
from unspool.recorder.runs import OpenRun
from unspool.values.exceptions import ForeignError

Message = dict[str, Any]  # From the preload, or for it.

_FRAME = re.compile(r"(?m)^\s+at (?:async )?(?:.*? \()?(?:file://)?(/.*?)(?:\?.*)?:(\d+):\d+\)?$")
_OF_A_CLASS = ("instance", "Error", "LangChain")
_MAX_CAUSES = 10


def taken_in(encoded: dict[str, Any], run: OpenRun | None) -> Any:
    """Its value, with bytes as bytes so that they are masked. The run learns of its classes."""
    for path, kind, *details in encoded["types"]:
        if kind == "bytes":
            keys = ["value", *path]
            holder = reduce(getitem, keys[:-1], encoded)
            holder[keys[-1]] = b64decode(holder[keys[-1]])
        elif kind in _OF_A_CLASS and run is not None and details[0] != "Error":
            run.add_once(Info.CLASSES, details[0])
    return encoded["value"]


def described(error: Any) -> dict[str, Any]:
    """JavaScript can throw any value."""
    fields = obj(error)
    stack = string(fields.get("stack")) or ""
    own = (frame for frame in _FRAME.findall(stack) if "/node_modules/" not in frame[0])
    causes, cause = list[str](), fields.get("cause")
    while cause is not None and len(causes) < _MAX_CAUSES:
        causes.append(f"{_type_of(cause)}: {_message_of(cause)}")
        cause = obj(cause).get("cause")
    return {
        "type": _type_of(error),
        "message": _message_of(error),
        "traceback": stack or None,
        "where": next((f"{unquote(os.path.basename(path))}:{line}" for path, line in own), None),
        "causes": causes,
    }


def _type_of(error: Any) -> str:
    return string(obj(error).get("name")) or "Error"


def _message_of(error: Any) -> str:
    return str(obj(error).get("message", error))


def error_from(thrown: dict[str, Any], run: OpenRun | None) -> ForeignError:
    """One that a replay throws again."""
    found = described(taken_in(thrown, run))
    if found["type"] == "Error":  # Most classes do not set a name of their own.
        named = (each[2] for each in thrown["types"] if each[:2] == [[], "Error"])
        found["type"] = next(named, "Error")
    return ForeignError(found | {"thrown": thrown})


def thrown_for(error: ForeignError) -> Any:
    return error.described["thrown"]
