"""From what the user typed to the command that is run."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence

from unspool.model.commands import is_python
from unspool.model.errors import UnspoolError
from unspool.values.importing import split_reference

_AGENT = "import sys; from unspool.child.entry import main; main(sys.argv[1])"
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
# Flags before the program that make Python skip `sitecustomize`.
_ISOLATING = re.compile(r"-[bBdiOPqsuvx]*[IES][a-zA-Z]*")


def interpreter() -> str:
    """The program's Python: ours, unless unspool was installed apart as a tool."""
    marks = ("pipx_metadata.json", "uv-receipt.toml")
    apart = any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in marks)
    active = os.environ.get("VIRTUAL_ENV") or (apart and os.environ.get("CONDA_PREFIX"))
    if active and os.path.realpath(active) != os.path.realpath(sys.prefix):
        candidate = os.path.join(active, "bin", "python")
        if os.path.exists(candidate):
            return candidate
    found = apart and (shutil.which("python") or shutil.which("python3"))
    return found or sys.executable


def command_for(words: Sequence[str], module: str | None = None) -> list[str]:
    """A script and its arguments, a module's arguments, or any command."""
    if module is not None:
        return [interpreter(), "-m", module, *words]
    if not words:
        raise UnspoolError("no program was given", hint="try `unspool run agent.py`")
    first = words[0]
    if first.lower().endswith((".py", ".pyw", ".pyz")) or os.path.isfile(f"{first}/__main__.py"):
        if not os.path.exists(first):
            raise UnspoolError(f"{first} does not exist")
        return [interpreter(), *words]
    if not shutil.which(first):
        if os.path.isfile(first):
            return [interpreter(), *words]
        raise UnspoolError(f"{first} is neither a file nor a command")
    if is_python(first):
        _refuse_isolation(words[1:])
    return list(words)


def agent_command(reference: str, arguments: Sequence[str]) -> list[str]:
    """It gives the recorded input to one agent, graph or function."""
    split_reference(reference)
    return [interpreter(), "-c", _AGENT, reference, *arguments]


def arguments_of(command: Sequence[str]) -> list[str]:
    """What followed the script or the module."""
    for position, word in enumerate(command):
        if word.endswith(_SCRIPTS) or word == "-m":
            return list(command[position + 1 + (word == "-m") :])
    return []


def _refuse_isolation(arguments: Sequence[str]) -> None:
    for word in arguments:
        if not word.startswith("-") or word in ("-c", "-m"):
            return
        if _ISOLATING.fullmatch(word):
            raise UnspoolError(
                f"`python {word}` skips the start-up hook that unspool needs",
                hint="leave that flag out, or call unspool.init() in the program",
            )


def name_of(command: Sequence[str]) -> str:
    """What a run of this command is called. No argument is part of it, since those are content."""
    words = list(command)
    for position, word in enumerate(words):
        if is_python(word):
            rest = words[position + 1 :]
            program = next((w for w in rest if w == "-c" or not w.startswith("-")), "-c")
            return os.path.basename((word if program == "-c" else program).rstrip("/"))
    return os.path.basename(next((word for word in words if word.endswith(".py")), words[0]))
