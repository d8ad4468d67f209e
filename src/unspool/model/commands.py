"""A command, as the words or the shell's line that a program gave."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?", re.IGNORECASE)


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


def line_of(command: Any) -> str:
    if isinstance(command, str | bytes | os.PathLike):
        return os.fsdecode(command)
    words = (
        os.fsdecode(w) if isinstance(w, bytes | os.PathLike) else str(w) for w in command or ()
    )
    return shlex.join(words)


def command_in(given: Any) -> str:
    """The line of a `command` span's input. Empty where that was not kept."""
    command = given.get("command") if isinstance(given, dict) else None
    return line_of(command) if isinstance(command, str | list) else ""


def program_of(command: Any) -> str:
    """Its name alone, since arguments and variables may hold secrets."""
    if not isinstance(command, str | bytes | os.PathLike):
        return os.path.basename(os.fsdecode(next(iter(command), "")))
    # What follows a quoted value may still be part of it.
    line = re.sub(r"""^(\s*\w+=("[^"]*"|'[^']*'|\S)*)+""", "", os.fsdecode(command)[:2000])
    first = re.search(r"[^\s;&|()<>'\"]+", line)
    return os.path.basename(first[0]) if first else "sh"
