"""What the launcher says of a run that has ended. It does not read a long one for that."""

from __future__ import annotations

import mmap
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from itertools import islice

from unspool.model.flaws import Flaw
from unspool.model.unseen import unseen_calls
from unspool.recorder.runs import OpenRun

# About 100 model calls of an agent, which take a few hundredths of a second to add up.
MOST_SPANS = 400
_MOST_BYTES = 20_000_000
_START = b'\n{"type":"start"'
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
    if run.path.stat().st_size > _MOST_BYTES:
        return False
    with _mapped(run) as data:
        return next(islice(re.finditer(re.escape(_START), data), MOST_SPANS, None), None) is None


def glance_at(run: OpenRun) -> tuple[bool, Iterable[Flaw]]:
    """Whether a long run holds an error, and which calls it may lack."""
    from unspool.store.reader import LineParser
    from unspool.store.records import Records

    with _mapped(run) as data:
        own_lines = b"".join([data.readline(), *re.findall(_INFO_LINE, data), b"\n"])
        has_calls = re.search(_MODEL_CALL, data) is not None
        has_error = data.find(b'error":{') >= 0
    records = Records()
    records.feed(LineParser().feed(own_lines))
    return has_error, unseen_calls(records.info, has_calls)


def _mapped(run: OpenRun) -> mmap.mmap:
    with run.path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
