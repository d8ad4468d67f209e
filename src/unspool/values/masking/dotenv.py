"""The variables that a program may load from a .env file. One that is set already hides those."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path


def dotenv_files(folder: Path) -> list[Path]:
    return [above / name for above in (folder, *folder.parents) for name in (".env", ".env.local")]


def defined_in(files: Iterable[Path]) -> set[str]:
    readable = (file for file in files if os.path.isfile(file) and os.access(file, os.R_OK))
    text = "\n".join(file.read_text("utf-8-sig", errors="replace") for file in readable)
    return set(re.findall(r"(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*\S", text))
