"""A served tool draws no random numbers, so the tape has to say where it left `random`."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from unspool.model.interrupts import ignored
from unspool.model.keys import Attr
from unspool.values.restore import restore

_STATE = struct.Struct("<625I")


def around_tool(span: object) -> Callable[[], dict[str, Any] | None]:
    shared = sys.modules["random"]._inst
    before = _fingerprint(shared)

    def afterwards() -> dict[str, Any] | None:
        has_drawn = _fingerprint(shared) != before
        return {Attr.RANDOM: _STATE.pack(*shared.getstate()[1])} if has_drawn else None

    return afterwards


def _fingerprint(generator: Any) -> object:
    """The object's own bytes, since `getstate` makes 625 numbers and few tools draw any."""
    with ignored(ImportError):
        from ctypes import string_at

        size = sys.modules["_random"].Random.__basicsize__ - object.__basicsize__
        return string_at(id(generator) + object.__basicsize__, size)
    return generator.getstate()


def put_random_back(recorded: Any) -> None:
    with suppress(KeyError, TypeError, ValueError, struct.error):
        sys.modules["random"].setstate((3, _STATE.unpack(restore(recorded)), None))
