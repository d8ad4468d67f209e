"""A served tool draws no random numbers, so the tape has to say where it left `random`."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from unspool.values.restore import restore

_STATE = struct.Struct("<625I")


def around_tool(span: object) -> Callable[[], dict[str, Any] | None]:
    state = sys.modules["random"].getstate
    before = state()[1]
    return lambda: None if (after := state()[1]) == before else {"random": _STATE.pack(*after)}


def put_random_back(recorded: Any) -> None:
    with suppress(KeyError, TypeError, ValueError, struct.error):
        sys.modules["random"].setstate((3, _STATE.unpack(restore(recorded)), None))
