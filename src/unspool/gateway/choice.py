"""Whether a command is given a gateway without being asked."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress

# Python's hooks see nothing of these.
_OTHER_LANGUAGES = {
    *("node", "nodejs", "npx", "npm", "pnpm", "pnpx", "yarn", "tsx", "ts-node"),
    *("bun", "bunx", "deno", "claude", "codex", "gemini"),
}


def needs_gateway(argv: Sequence[str]) -> bool:
    name = os.path.basename(argv[0]).lower()
    return name in _OTHER_LANGUAGES or not _OTHER_LANGUAGES.isdisjoint(_interpreter_of(argv[0]))


def _interpreter_of(program: str) -> list[str]:
    """The words of its `#!` line."""
    with suppress(OSError), open(shutil.which(program) or program, "rb") as file:
        if (line := file.readline(200)).startswith(b"#!"):
            return [os.path.basename(word) for word in os.fsdecode(line[2:]).split()]
    return []
