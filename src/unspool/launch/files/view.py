"""The files as the program has them, which in a replay are not those that the launcher has."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple


class View(NamedTuple):
    """`prefix` goes before a path to read it. A command either calls `enter` as it starts, and
    then takes paths as they are, or it needs the prefix too.
    """

    prefix: str = ""
    enter: Callable[[], None] | None = None

    def for_command(self, path: str) -> str:
        return path if self.enter else self.prefix + path

    def status(self, path: str) -> os.stat_result | None:
        with suppress(OSError, ValueError):
            return os.lstat(self._entry(path))
        return None

    def target(self, path: str) -> str:
        return os.readlink(self._entry(path))

    def read(self, path: str, most: int = -1) -> bytes:
        # Should it have just become a pipe, this must not wait for a writer.
        with open(os.open(self.prefix + path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(most)

    def entries(self, folder: str) -> list[str]:
        with suppress(OSError):
            return [os.path.join(folder, name) for name in sorted(os.listdir(self.prefix + folder))]
        return []

    def is_folder(self, path: str) -> bool:
        return bool((status := self.status(path)) and stat.S_ISDIR(status.st_mode))

    def _entry(self, path: str) -> str:
        """Among copies, a link to its own real path stands for a file that was not copied."""
        seen = self.prefix + path
        return path if self.prefix and os.path.islink(seen) and os.readlink(seen) == path else seen
