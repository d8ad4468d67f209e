"""Compare a list, a text or bytes with an earlier one, at the speed of the built-in comparison."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def shared_start(one: Sequence[Any], other: Sequence[Any]) -> int:
    """How many items both begin with. It is quickest where one only adds to the other."""
    low, high = 0, min(len(one), len(other))
    if not high or one[0] != other[0]:
        return 0
    if one[:high] == other[:high]:
        return high
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
