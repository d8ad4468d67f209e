"""Replay or keep a run for the inspector or an assistant, by the very command that a user types."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from unspool.model.errors import UnspoolError
from unspool.model.text import one_line, printable

_LAST_BYTES = 6000
_POLL_S = 0.1
_CANNOT = 2


def output_of(words: list[str], store: Path, should_stop: Callable[[], bool] = bool) -> str:
    """The end of what `unspool WORDS` prints. `should_stop` is asked again and again meanwhile."""
    command = [sys.executable, "-P", "-m", "unspool", *words, f"--dir={store}"]
    with tempfile.TemporaryFile() as printed:
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=printed, stderr=printed
        ) as child:
            is_stopping = False
            while True:
                try:
                    child.wait(_POLL_S)
                    break
                except subprocess.TimeoutExpired:
                    if not is_stopping and (is_stopping := should_stop()):
                        child.terminate()
        printed.seek(max(0, printed.seek(0, os.SEEK_END) - _LAST_BYTES))
        said = printable(printed.read().decode(errors="replace").strip())
    _, has_failed, error = f"\n{said}".rpartition("\nerror: ")
    if child.returncode == _CANNOT and has_failed:
        message, _, hint = error.partition("\nhint: ")
        raise UnspoolError(message, hint=hint or None)
    return said


def suite_name(text: str) -> str:
    """A path would let the caller write, or run an eval's commands, anywhere."""
    if "/" in text or text.strip().endswith(".toml"):
        raise UnspoolError(f"`{one_line(text)}` is no name for a suite", hint="use a word")
    return text
