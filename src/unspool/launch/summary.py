"""What the launcher says of a run that has ended. It does not read a long one for that."""

from __future__ import annotations

import mmap
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

from unspool.model.flaws import Flaw
from unspool.model.unseen import unseen_calls
from unspool.recorder.runs import OpenRun

# About 60 short model calls, which take a hundredth of a second to add up.
MOST_BYTES = 250_000
_INFO_LINE = rb'\n\{"type":"info".*'
_MODEL_CALL = rb'\{"type":"start"[^\n]{0,100}"kind":"model"'


def prepare(run: OpenRun) -> None:
    """Load the readers and the prices while the program's interpreter shuts down."""

    def load() -> None:
        with suppress(Exception):  # Reading the run meets the same fault, and reports it.
            if is_short(run):
                import_module("unspool.analysis.load")
                if re.search(_MODEL_CALL, run.path.read_bytes()):
                    import_module("genai_prices.data")

    threading.Thread(target=load, daemon=True).start()


def is_short(run: OpenRun) -> bool:
    return run.path.stat().st_size <= MOST_BYTES


def unseen_in(run: OpenRun) -> Iterable[Flaw]:
    """Of a long run, from the few lines that can tell."""
    from unspool.store.reader import LineParser
    from unspool.store.records import Records

    with run.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        own_lines = b"".join([data.readline(), *re.findall(_INFO_LINE, data), b"\n"])
        has_calls = re.search(_MODEL_CALL, data) is not None
    records = Records()
    records.feed(LineParser().feed(own_lines))
    return unseen_calls(records.info, has_calls)
