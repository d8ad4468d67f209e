"""Know a file of credentials by its name, and a copy of one, under any name, by its content."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from unspool.calls.credentials import is_credential_file
from unspool.launch.files.tracker import Change
from unspool.launch.files.view import View

_SHORTEST, _LONGEST = 8, 100_000
# Other files, such as a manual, may quote these.
_TEMPLATES = (".example", ".sample", ".template", ".dist")


class CredentialFiles:
    """Those in `folders` are read at once, since a command may move them."""

    def __init__(self, view: View, folders: Iterable[str]) -> None:
        self._view = view
        self._folders: set[str] = set()
        self._contents: set[bytes] = set()
        self._copies: set[str] = set()
        for folder in folders:
            self._look_into(folder)

    def learn(self, changes: Iterable[Change]) -> None:
        """Call it with all that changed together, before `has` is asked about any."""
        for path, before, after in changes:
            self._look_into(os.path.dirname(path))
            if self._is_one(path):
                self._add(before.content)
                self._add(after.content)

    def has(self, change: Change) -> bool:
        """A copy stays one when it is edited."""
        path, before, after = change
        if self._is_copy(before.content) or self._is_copy(after.content):
            self._copies.add(path)
        return path in self._copies or is_credential_file(path)

    def _is_one(self, path: str) -> bool:
        return is_credential_file(path) and not path.endswith(_TEMPLATES)

    def _is_copy(self, content: bytes | None) -> bool:
        """One line among others is left to the masks, which keep the rest of the file."""
        if not content or not self._contents:
            return False
        is_whole = len(content) <= _LONGEST and content.strip() in self._contents
        return is_whole or any(b"\n" in each and each in content for each in self._contents)

    def _look_into(self, folder: str) -> None:
        if folder not in self._folders:
            self._folders.add(folder)
            for path in filter(self._is_one, self._view.entries(folder)):
                # A password manager may put a pipe there, and asks its user when that is opened.
                if os.path.isfile(self._view.prefix + path):
                    with suppress(OSError):
                        self._add(self._view.read(path, _LONGEST + 1))

    def _add(self, content: bytes | None) -> None:
        if content and len(content) <= _LONGEST and len(content.strip()) >= _SHORTEST:
            self._contents.add(content.strip())
