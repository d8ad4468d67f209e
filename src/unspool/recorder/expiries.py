"""When the program last stopped waiting for something, as at a timeout.

A call that was under way then, in another thread or task, must not be answered sooner in a replay.
"""

from __future__ import annotations

from itertools import count

# Numbers the starts of spans and the expiries, in the order in which they happen.
moments = count(1)


class Expiries:
    order = 0
    clock = 0.0  # By `time.monotonic`.
    noted = 0.0  # The last one that was written to the run file.
