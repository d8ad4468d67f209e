"""See what the program prints. `sys.stdout` stays the object that it was, on the same file."""

from __future__ import annotations

import atexit
import codecs
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from unspool.model.interrupts import ignored
from unspool.model.keys import Info
from unspool.recorder import printed, runs
from unspool.recorder.faults import shielded
from unspool.this_process import State, with_real_paths

_MARK = "_unspool_watched"
_LONGEST_QUESTION = 200
# The threads whose write has been seen already. Text passes through the buffer too.
_seen: set[int] = set()


class Last:
    text = ""  # The last words that were printed, which may ask for what is read next.


def watch() -> None:
    """Doing it twice changes nothing."""
    stream = sys.stdout
    if "stdout" in State.piped or not hasattr(stream, "__dict__") or _is_watched(stream):
        return
    _once()
    stream.write = _tapped(stream.write, str)  # type: ignore[method-assign]
    stream.flush = _tapped(stream.flush, None)  # type: ignore[method-assign]
    vars(stream)[_MARK] = True
    buffer = getattr(stream, "buffer", None)
    if hasattr(buffer, "__dict__") and not _is_watched(buffer):
        decoder = codecs.getincrementaldecoder(stream.encoding or "utf-8")("replace")
        vars(buffer).update({_MARK: True, "write": _tapped(stream.buffer.write, decoder.decode)})


def _is_watched(stream: Any) -> bool:
    return getattr(stream, _MARK, False) is True


def _tapped(original: Callable[..., Any], as_text: Callable[[Any], str] | None) -> Any:
    # This is still called while Python shuts down, and empties the module.
    seen, last, thread_now, is_finalizing = _seen, Last, get_ident, sys.is_finalizing

    def tapped(*args: Any, **kwargs: Any) -> Any:
        if (thread := thread_now()) in seen or is_finalizing():
            return original(*args, **kwargs)
        seen.add(thread)
        try:
            if as_text is str and State.scratch_prefixes and args and type(args[0]) is str:
                original(with_real_paths(args[0]))
                result = len(args[0])
            else:
                result = original(*args, **kwargs)
            if as_text and args:
                with shielded("recording what the program printed"):
                    text = as_text(args[0] if as_text is str else bytes(args[0]))
                    if text and not text.isspace():
                        last.text = text[-_LONGEST_QUESTION:]
                    printed.keep(text)
            return result
        finally:
            seen.discard(thread)

    return tapped


@contextmanager
def prompting(prompt: str) -> Iterator[None]:
    """Around `input`, which on a terminal writes its prompt past `sys.stdout`."""
    with shielded("recording what the program printed"):
        if _is_watched(sys.stdout):
            printed.keep(prompt)
    _seen.add(thread := get_ident())
    try:
        yield
    finally:
        _seen.discard(thread)


@cache
def _once() -> None:
    runs.on_finish.append(finish)
    atexit.register(_finish_all)


def finish(run: runs.OpenRun) -> None:
    """Call it before a run's output is read."""
    printed.write_the_rest(run)
    if run.settings.output and (run.has_private or _goes_past_us()):
        run.add_info({Info.OUTPUT: "unseen"})


def _goes_past_us() -> bool:
    """The program has opened its standard output anew."""
    stream = sys.stdout
    with ignored(AttributeError, OSError, ValueError):
        return stream.fileno() == 1 and not (_is_watched(stream) or _is_watched(stream.buffer))
    return False


def _finish_all() -> None:
    with shielded("recording what the program printed"):
        for run in runs.live_runs():
            finish(run)
