"""The variables of .env files. A program may read them and never put them in its environment."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from io import FileIO, TextIOWrapper
from pathlib import Path

from unspool.model.interrupts import ignored
from unspool.values.masking.environment import environment_secrets

_MAX_CHARS = 1_000_000
_VARIABLE = (
    r"(?m)^[ \t]*(?:export[ \t]+)?['\"]?([\w.-]+)['\"]?[ \t]*[=:][ \t]*"
    r"(?:\"((?:[^\"\\]|\\[\s\S])*+)\"|'((?:[^'\\]|\\[\s\S])*+)'|(.*))"
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "'": "'"}
_NO_SETTINGS = (".py", ".pyc", ".example", ".sample", ".template", ".dist")


def is_dotenv(name: str) -> bool:
    """Such as `.env`, `.env.production` and `prod.env`."""
    return ".env" in name and not name.endswith(_NO_SETTINGS)


def dotenv_files(folder: Path) -> list[Path]:
    """Those that loaders look for by default."""
    return [above / name for above in (folder, *folder.parents) for name in (".env", ".env.local")]


def files_nearby(cwd: str) -> set[Path]:
    """Where the program may have read its settings before unspool was started."""
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    found: set[Path] = set()
    for folder in {Path(cwd), Path(cwd, os.path.dirname(script))}:
        found.update(dotenv_files(folder))
        for listed in (folder, folder / "config"):
            with ignored(OSError):
                found.update(listed / name for name in os.listdir(listed) if is_dotenv(name))
    return found


def defined_in(files: Iterable[Path]) -> set[str]:
    return {name for file in files for name, value in variables_in(file) if value}


def secrets_in(files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        for name, value in variables_in(file):
            yield from environment_secrets({name: value})


def variables_in(file: Path) -> Iterator[tuple[str, str]]:
    """Loaders disagree on escapes and comments, so a value is given in each of its readings."""
    text = ""
    if os.path.isfile(file):  # A password manager's pipe would be emptied.
        # Not `open`, whose hook would take this for the program's own reading.
        with ignored(OSError), FileIO(file) as opened:
            text = TextIOWrapper(opened, "utf-8-sig", "replace").read(_MAX_CHARS)
    for name, double, single, bare in re.findall(_VARIABLE, text) if text else ():
        if quoted := double or single:
            readings = {quoted, re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), quoted)}
        else:
            readings = {re.split(r"\s#", bare)[0].strip(), bare.partition("#")[0].strip()}
        yield from ((name, value) for value in readings)
