"""What the launcher says of a run that has ended. It does not read a long one for that."""

from __future__ import annotations

import mmap
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from unspool.model.flaws import Flaw
from unspool.model.unseen import unseen_calls
from unspool.model.wording import duration
from unspool.recorder.runs import OpenRun

# About 60 short model calls, which take a hundredth of a second to add up.
MOST_BYTES = 250_000
_INFO_LINE = rb'\n\{"type":"info".*'
_MODEL_CALL = rb'\{"type":"start"[^\n]{0,100}"kind":"model"'


class Summary(NamedTuple):
    words: str
    has_trouble: bool
    flaws: Iterable[Flaw]


def prepare(run: OpenRun) -> None:
    """Load the readers and the prices while the program's interpreter shuts down."""

    def load() -> None:
        with suppress(Exception):  # `summary_of` meets the same fault, and reports it.
            if _is_short(run):
                import_module("unspool.analysis.load")
                if re.search(_MODEL_CALL, run.path.read_bytes()):
                    import_module("genai_prices.data")

    threading.Thread(target=load, daemon=True).start()


def summary_of(run: OpenRun, ending: dict[str, Any]) -> Summary:
    """`ending` is the `data` of its `exit` line."""
    if not _is_short(run):
        return _of_a_long_one(run, ending)
    from unspool.analysis.load import Follower
    from unspool.views.terminal.words import totals_line

    found = Follower(run.path, run.settings.prices).refresh()
    has_trouble = found.status not in ("ok", "running", "paused")
    return Summary(f"{found.status} · {totals_line(found)}", has_trouble, found.flaws)


def _of_a_long_one(run: OpenRun, ending: dict[str, Any]) -> Summary:
    """Only all its spans can tell whether it is `ok`, so this says how the program ended."""
    from unspool.store.reader import LineParser
    from unspool.store.records import Records

    with run.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        own_lines = b"".join([data.readline(), *re.findall(_INFO_LINE, data), b"\n"])
        has_calls = re.search(_MODEL_CALL, data) is not None
    records = Records()
    records.feed(LineParser().feed(own_lines))
    how = f"by {ending['signal']}" if "signal" in ending else f"with status {ending['code']}"
    words = f"ended {how} · {duration(run.now() - records.header.time)} · `show` has its totals"
    return Summary(words, ending.get("code") != 0, unseen_calls(records.info, has_calls))


def _is_short(run: OpenRun) -> bool:
    return run.path.stat().st_size <= MOST_BYTES
