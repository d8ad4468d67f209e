"""Files of a replay's own, where the kernel cannot lay them over the real ones.

They stand below one folder, the prefix, each at its real path. What has not been copied yet is a
link to that real path, so that other programs can read it too.
"""

from __future__ import annotations

import errno
import fcntl
import os
import posix  # It has the functions of `os` without unspool's hooks.
import re
import stat
from _io import FileIO
from collections.abc import Iterable
from contextlib import suppress

from unspool.model.files import is_within

NO_FILES = ("/dev", "/proc", "/sys")
_MOST_LINKS = 40
_PIECE_BYTES = 1 << 20


class Copies:
    """`real` are the paths that are never copied."""

    def __init__(self, prefix: str, real: Iterable[str]) -> None:
        self.prefix, self.real = prefix, [*NO_FILES, *real]
        self._own = os.path.dirname(prefix)
        self._temporary = ["/tmp", os.path.dirname(self._own), os.environ.get("TMPDIR") or "/tmp"]

    def is_real(self, name: str) -> bool:
        return is_within(name, self._own) or any(is_within(name, real) for real in self.real)

    def name_of(self, path: str, *, follow: bool) -> tuple[str, bool]:
        """The real path, with no link in it, that an absolute one means; and if a copy counts."""
        for _ in range(_MOST_LINKS):
            path = path[len(self.prefix) :] if is_within(path, self.prefix) else path
            parts = [part for part in path.split("/") if part not in ("", ".")]
            name, is_copied, target = "", _mode_of(self.prefix) != 0, None
            for at, part in enumerate(parts, 1):
                if part == "..":
                    target = os.path.dirname(name)
                    break
                name += f"/{part}"
                if name in NO_FILES:
                    return path, False
                is_copied = is_copied and name != self._own and name not in self.real
                target = _target_of(self.prefix + name) if is_copied else None
                if not is_copied or target == name:
                    is_copied, target = False, _target_of(name)
                if target is not None and (follow or at < len(parts)):
                    target = os.path.join(os.path.dirname(name), target)
                    break
                target = None
            if target is None:
                return name or "/", is_copied
            path = "/".join([target, *parts[at:]])
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)

    def to_read(self, path: str, *, follow: bool = True) -> str:
        name, is_copied = self.name_of(path, follow=follow)
        return self.prefix + name if is_copied else name

    def to_write(self, path: str, *, follow: bool = False, whole: bool = False) -> str:
        """Copies it first, and with `whole`, all that is in it."""
        name, is_copied = self.name_of(path, follow=follow)
        if not is_copied and (self.is_real(name) or _is_special(name)):
            return name
        if not is_copied or whole:
            with FileIO(f"{self.prefix}.lock", "a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not _mode_of(self.prefix):
                    self._list("")
                for end in (found.end() for found in re.finditer("/[^/]+", name)):
                    self.copy(name[:end])
                self._copy_below(name if whole else None)
        return self.prefix + name

    def real_file_at(self, path: str, *, follow: bool) -> str | None:
        """The file that the kernel would change for this path, if that is one to leave alone."""
        folder, last = (path, "") if follow else os.path.split(path.rstrip("/"))
        if is_within(folder, self.prefix):
            name, is_copied = self.name_of(folder, follow=True)
        else:
            name, is_copied = Copies(f"{self._own}/none", ()).name_of(folder, follow=True)
        name = os.path.join(name, last) if last else name
        return None if is_copied or self.is_real(name) or _is_special(name) else name

    def keep_real_if_temporary(self, path: str, cwd: str) -> None:
        """If it is about to be made in the temporary folder, outside the working one."""
        name, _ = self.name_of(path, follow=False)
        is_new = not _mode_of(self.to_read(name, follow=False)) and not _mode_of(name)
        is_temporary = any(is_within(name, folder) for folder in self._temporary)
        is_possible = is_temporary and _mode_of(os.path.dirname(name))
        if is_new and is_possible and not is_within(name, cwd) and not self.is_real(name):
            if self.name_of(name, follow=False)[1]:
                posix.symlink(name, self.prefix + name)
            self.real.append(name)

    def copy(self, name: str) -> None:
        """If it is still a link. Of a folder, the entries become links."""
        if _target_of(self.prefix + name) != name or self.is_real(name):
            return
        mode, draft = _mode_of(name), f"{self.prefix}.draft"
        if stat.S_ISDIR(mode):
            self._list(name)
        elif stat.S_ISLNK(mode) or stat.S_ISREG(mode):
            copy_entry(name, draft)
            posix.rename(draft, self.prefix + name)

    def _copy_below(self, folder: str | None) -> None:
        if folder is not None and stat.S_ISDIR(_mode_of(self.prefix + folder)):
            for entry in posix.listdir(self.prefix + folder):
                self.copy(f"{folder}/{entry}")
                self._copy_below(f"{folder}/{entry}")

    def _list(self, folder: str) -> None:
        entries: list[str] = []
        with suppress(OSError):  # It may be entered, but not read.
            entries = posix.listdir(folder or "/")
        posix.mkdir(draft := f"{self.prefix}.draft", 0o700 | stat.S_IMODE(_mode_of(folder or "/")))
        for entry in entries:
            posix.symlink(f"{folder}/{entry}", f"{draft}/{entry}")
        with suppress(FileNotFoundError):
            posix.unlink(self.prefix + folder)
        posix.rename(draft, self.prefix + folder)


def copy_entry(source: str, target: str) -> None:
    """A file with its mode and time, or a link."""
    status = posix.lstat(source)
    if stat.S_ISLNK(status.st_mode):
        return posix.symlink(posix.readlink(source), target)
    with FileIO(source) as old, FileIO(target, "w") as new:
        while piece := old.read(_PIECE_BYTES):
            new.write(piece)
    posix.chmod(target, stat.S_IMODE(status.st_mode) & 0o777)
    posix.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _mode_of(path: str) -> int:
    try:
        return posix.lstat(path).st_mode
    except OSError:
        return 0


def _target_of(path: str) -> str | None:
    try:
        return posix.readlink(path)
    except OSError:
        return None


def _is_special(name: str) -> bool:
    return stat.S_IFMT(_mode_of(name)) in (stat.S_IFCHR, stat.S_IFBLK, stat.S_IFIFO)


def with_copies(text: str, prefix: str, folders: Iterable[str]) -> str:
    """Each path in one of these folders becomes that of its copy. The text may be JSON."""
    if not (named := [re.escape(folder) for folder in folders if folder in text]):
        return text
    start = r"(?:(?<![\w./~-])|(?<=\\[nt])|(?<=file://))"
    found = rf"{start}(?!{re.escape(prefix)})(?:{'|'.join(named)})(?![\w-]|\.\w)"
    return re.sub(found, lambda path: prefix + path[0], text)
