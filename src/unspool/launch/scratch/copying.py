"""The `copy` and `python` rungs: copy the project, and what a program may change of the home."""

from __future__ import annotations

import os
import shutil
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from unspool.launch.files.folders import MAX_LISTED, is_installed
from unspool.launch.files.tracker import MAX_FILE_BYTES
from unspool.launch.temporary import is_ours
from unspool.model.files import is_within
from unspool.playback.copies import Copies, with_copies

MAX_COPIED = 200_000
MAX_COPIED_BYTES = 2_000_000_000
_LARGEST_SETTING = 5_000_000
# These name programs and their libraries, which are only read.
_NOT_MOVED = ("PATH", "PYTHON", "VIRTUAL_ENV", "CONDA", "LD_", "DYLD_", "NODE_PATH", "UNSPOOL_")


def copy_project(copies: Copies, project: str, most: int = MAX_COPIED) -> None:
    """Nearest first. Large files, installed packages and all past the limits become links."""
    copies.to_write(os.path.dirname(project))
    top = copies.prefix + project
    if not os.path.islink(top):
        return
    os.unlink(top)
    os.mkdir(top)
    waiting, room = deque([project]), MAX_COPIED_BYTES
    while waiting:
        folder = waiting.popleft()
        entries, goes_deeper = _entries(folder), not is_installed(folder)
        for entry in entries:
            target, most = copies.prefix + entry.path, most - 1
            is_due = most > 0 and room > 0 and not copies.is_real(entry.path)
            if is_due and goes_deeper and entry.is_dir(follow_symlinks=False):
                os.mkdir(target)
                waiting.append(entry.path)
            elif is_due and (size := _copied(entry, target)) is not None:
                room -= size
            else:
                os.symlink(entry.path, target)
    _copy_main_repository(copies, project)


def _copied(entry: os.DirEntry[str], target: str) -> int | None:
    with suppress(OSError):
        size = entry.stat(follow_symlinks=False).st_size
        if entry.is_symlink() or (entry.is_file() and size <= MAX_FILE_BYTES):
            shutil.copy2(entry.path, target, follow_symlinks=False)
            return size
    with suppress(FileNotFoundError):
        os.unlink(target)
    return None


def _copy_main_repository(copies: Copies, project: str) -> None:
    """A worktree's `.git` is a file that says where that is."""
    pointer = Path(f"{copies.prefix}{project}/.git")
    if pointer.is_file() and not pointer.is_symlink():
        named = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()
        own = os.path.realpath(os.path.join(project, named))
        if os.path.exists(f"{own}/HEAD"):
            copy_project(copies, own.rpartition("/worktrees/")[0] or own)
            pointer.write_bytes(os.fsencode(f"gitdir: {copies.prefix}{own}\n"))


def copy_settings(copies: Copies, folder: str, since: float, *, hidden_only: bool) -> None:
    """For programs outside Python: folders to write in, and the files that have changed `since`."""
    copies.to_write(folder)
    tops = (each for each in _entries(folder) if each.name[0] == "." or not hidden_only)
    waiting, left = deque(sorted(tops, key=_age)), MAX_LISTED
    while waiting and (left := left - 1) > 0:
        entry = waiting.popleft()
        with suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            if not entry.is_dir(follow_symlinks=False):
                if status.st_mtime >= since and status.st_size <= _LARGEST_SETTING:
                    copies.copy(entry.path)
            elif not (
                copies.is_real(entry.path) or is_installed(entry.path) or is_ours(entry.name)
            ):
                entries = _entries(entry.path)
                if len(waiting) + len(entries) < left or status.st_mtime >= since:
                    copies.copy(entry.path)
                    waiting += entries


def _age(entry: os.DirEntry[str]) -> float:
    with suppress(OSError):
        return -entry.stat(follow_symlinks=False).st_mtime
    return 0


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def moved_environment(env: Mapping[str, str], prefix: str, moved: Iterable[str]) -> dict[str, str]:
    return {
        name: value if name.startswith(_NOT_MOVED) else with_copies(value, prefix, moved)
        for name, value in env.items()
    }


def folders_named_in(env: Mapping[str, str], below: str) -> list[str]:
    """Such as that of a coding agent's settings, where it is not in the home."""
    named = (value for name, value in env.items() if name.endswith(("_HOME", "_DIR")))
    return [path for path in named if is_within(path, below) and os.path.isdir(path)]
