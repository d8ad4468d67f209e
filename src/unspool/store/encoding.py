"""JSON values to bytes, without making a short program wait for msgspec."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from itertools import count
from typing import Any

# Importing msgspec takes longer than the standard library needs for this many values.
_WITHOUT_MSGSPEC = 300
_calls = count()
_text_of = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _at_first(value: Any) -> bytes:
    global encode
    if "msgspec.json" in sys.modules or (
        next(_calls) > _WITHOUT_MSGSPEC and not sys.is_finalizing()
    ):
        from msgspec.json import Encoder

        encode = Encoder().encode
        return encode(value)
    return _text_of(value).encode()


# Call it as `encoding.encode`, since it replaces itself.
encode: Callable[[Any], bytes] = _at_first
