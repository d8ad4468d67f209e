"""SQLite opens its files by itself, so its connections need a hook of their own."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote, unquote

from unspool.calls import files
from unspool.calls.outside import Active
from unspool.hooks.stdlib.files import OnBuiltin, Place, Use, absolute, is_wanted
from unspool.model.databases import BESIDE

_DATABASE = Place(0, "database", follows=True)
# See sqlite3_set_authorizer.
_OK, _DENY, _ATTACH, _ALTER_TABLE = 0, 1, 24, 26
_WRITES = {*range(1, 19), 23, _ALTER_TABLE, 29, 30}


def _file_in(name: str) -> tuple[str, str | None]:
    """Its path, which is empty for one in memory, and the query if it is a URI."""
    query = None
    if name.startswith("file:"):
        name, _, query = name.removeprefix("file:").removeprefix("//localhost").partition("?")
        name = unquote(name)
    return "" if name == ":memory:" or "mode=memory" in (query or "") else name, query


def _connect(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    use = Use(original, args, kwargs)
    given = use.argument(0, "database")
    if not is_wanted((_DATABASE,)) or not isinstance(given, str | bytes | os.PathLike):
        return use.perform()
    path, query = _file_in(os.fsdecode(given))
    copies = Active.player and Active.player.copies
    if path and (found := use.locate(absolute(path), _DATABASE)) is not None:
        if copies:
            for ending in BESIDE:
                copies.to_write(found + ending)
        use.replace(_DATABASE, found if query is None else f"file:{quote(found)}?{query}")
    connection = use.perform()
    files.changed(use.written, lambda: True)
    if copies:
        connection.set_authorizer(_Attached().authorize)
    return connection


class _Attached:
    """`ATTACH` names a file where no copy can take its place, so a real one is only read."""

    def __init__(self) -> None:
        self._real: str | None = None

    def authorize(self, action: int, first: Any, second: Any, database: Any, trigger: Any) -> int:
        if not ((player := Active.player) and player.copies):
            return _OK
        if action == _ATTACH and first is None:
            self._real = "an attached database"  # Its name is a parameter.
        elif action == _ATTACH and (path := _file_in(first)[0]):
            self._real = player.copies.real_file_at(absolute(path), follow=True) or self._real
        schema = first if action == _ALTER_TABLE else database
        if self._real and action in _WRITES and schema not in ("main", "temp", None):
            player.guard.note_refused_write(self._real)
            return _DENY
        return _OK


HOOKS = [OnBuiltin("sqlite3:connect", _connect)]
