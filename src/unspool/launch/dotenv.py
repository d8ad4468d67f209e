"""The variables that a program may load from a .env file. One that is set already hides those."""

from __future__ import annotations

import re
from pathlib import Path


def not_in_dotenv(variables: dict[str, str], folder: Path) -> dict[str, str]:
    files = [above / name for above in (folder, *folder.parents) for name in (".env", ".env.local")]
    text = "\n".join(f.read_text("utf-8-sig", errors="replace") for f in files if f.is_file())
    defined = re.findall(r"(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*\S", text)
    return {name: value for name, value in variables.items() if name not in defined}
