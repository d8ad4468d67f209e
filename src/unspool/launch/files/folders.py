"""Find changed files with no git: by listing the same folders again."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator

from unspool.launch.files.view import View

MAX_LISTED = 5_000
_INSTALLED = {"node_modules", "site-packages", "__pycache__"}


def is_installed(folder: str) -> bool:
    """Packages and caches, which are large, and no work of the user's."""
    marks = (os.path.join(folder, mark) for mark in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))
    return os.path.basename(folder) in _INSTALLED or any(map(os.path.exists, marks))


class Folders:
    def __init__(self, view: View) -> None:
        self._view = view
        self._listed: dict[str, None] = {}
        self.is_whole = True

    def add(
        self, root: str, enters: Callable[[str], bool], most: int = MAX_LISTED
    ) -> Iterator[str]:
        """What lies below it, nearest first. A folder is listed whole or not at all."""
        waiting, count = deque([root]), 0
        while waiting:
            entries = self._view.entries(folder := waiting.popleft())
            if count + len(entries) > most:
                self.is_whole = False
                return
            self._listed[folder], count = None, count + len(entries)
            yield from entries
            waiting += (path for path in entries if self._view.is_folder(path) and enters(path))

    def add_new(self, folder: str) -> None:
        self._listed[folder] = None

    def entries(self) -> list[str]:
        return [path for folder in self._listed for path in self._view.entries(folder)]
