"""Where a replay works on copies of files, Python has to find those too when it only reads."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, Self

from unspool.calls.outside import Active
from unspool.hooks.stdlib.files import (
    WRITING,
    OnBuiltin,
    Place,
    Use,
    absolute,
    folder_for_child,
    has_opener,
    path_of,
    with_paths,
)
from unspool.model.interrupts import ignored

_READ = Place(writes=False, follows=True)
# For each audited event, the positions of the paths that it changes.
_CHANGING = {
    **dict.fromkeys(("open", "os.remove", "os.rmdir", "os.mkdir", "os.truncate"), (0,)),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "os.rename": (0, 1),
}


class _Entry:
    """As `os.DirEntry`, which would tell of the links that stand for files."""

    def __init__(self, name: Any, path: Any, place: Any) -> None:
        self.name, self.path, self._place = name, path, place

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return f"<DirEntry {self.name!r}>"

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self._place, follow_symlinks=follow_symlinks)

    def inode(self) -> int:
        return self.stat(follow_symlinks=False).st_ino

    def _type(self, follow: bool) -> int:
        with ignored(OSError):
            return stat.S_IFMT(self.stat(follow_symlinks=follow).st_mode)
        return 0

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._type(follow_symlinks) == stat.S_IFDIR

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._type(follow_symlinks) == stat.S_IFREG

    def is_symlink(self) -> bool:
        return self._type(False) == stat.S_IFLNK

    def is_junction(self) -> bool:
        return False


class _Entries(Iterator[_Entry]):
    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def close(self, *exception: object) -> None:
        self._entries = iter(())

    __exit__ = close


def _folder_in(use: Use) -> Any:
    given = use.argument(0, "path")
    return "." if given is None else given


def _listdir(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not (Active.player and Active.player.copies):
        return original(*args, **kwargs)
    given = _folder_in(Use(original, args, kwargs))
    return with_paths(_READ)(original, (path_of(given) if type(given) is int else given,), {})


def _scandir(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not (Active.player and Active.player.copies):
        return original(*args, **kwargs)
    given = _folder_in(Use(original, args, kwargs))
    shown = "" if type(given) is int else os.fspath(given)
    folder = path_of(given) if type(given) is int else absolute(os.fsdecode(given))
    return _Entries(
        [
            _Entry(name, os.path.join(shown, name), os.path.join(folder, os.fsdecode(name)))
            for name in os.listdir(given)
        ]
    )


def _chdir(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    use = Use(original, args, kwargs)
    if isinstance(given := use.argument(0, "path"), str | bytes | os.PathLike):
        use.replace(_READ, folder_for_child(given))
    return use.perform()


@cache
def audit_writes() -> None:
    """With no kernel behind it, Python's guard stops what has got past the wrappers."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHANGING and Active.player and (event != "open" or _writes(*arguments)):
            for position in _CHANGING[event]:
                _check(event, arguments[position])

    sys.addaudithook(audit)


def _writes(path: Any, mode: str | None, flags: int) -> bool:
    return bool(flags & WRITING) and not (mode and has_opener.get())


def _check(event: str, given: Any) -> None:
    player = Active.player
    if not (player and player.copies and isinstance(given, str | bytes | os.PathLike)):
        return
    path = os.fsdecode(given)
    if event == "sqlite3.connect" and (path in ("", ":memory:") or path.startswith("file:")):
        return
    if name := player.copies.real_file_at(absolute(path), follow=event in ("open", "os.chmod")):
        refusal = PermissionError(errno.EROFS, "unspool blocks this write in a replay", given)
        if not (event == "os.mkdir" and os.path.lexists(name)):
            player.guard.note_refused_write(name)
            raise refusal


HOOKS = [
    OnBuiltin("os:stat,access,statvfs,getxattr?,listxattr?", with_paths(_READ)),
    OnBuiltin("os:lstat,readlink", with_paths(Place(writes=False))),
    OnBuiltin("os:utime,chown,setxattr?", with_paths(Place(follows=True))),
    OnBuiltin("os:listdir", _listdir),
    OnBuiltin("os:scandir", _scandir),
    OnBuiltin("os:chdir", _chdir),
]
