"""Put files as the recording had them: at the start of a replay, and after each served call."""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from unspool.model.databases import BESIDE, LOG, MAGIC, in_memory
from unspool.model.files import FileChange, Version, absolute, is_within
from unspool.model.text import one_line
from unspool.model.text_diffs import applied, lines_of
from unspool.playback.plan import Plan
from unspool.playback.tape import Tape
from unspool.store.file_copies import copies_folder, digest_of, read_copy
from unspool.values.mask_fitting import masked_places

_MASK = b"[REDACTED:"
# What somebody else's run may put back. Anything else may be code, or say what is to be run.
_DATA = r"(?i).*\.(txt|md|rst|csv|tsv|log|jsonl?|ndjson|db|sqlite3?)"
_NOT_DATA = r"(?i)(^|/)(\.|package|composer|deno|requirements|constraints|CMakeLists|[^/]*mcp)"


class Wanted(NamedTuple):
    path: str
    version: Version | None
    content: bytes = b""


class RecordedFiles:
    """`proven` are the paths whose changes this user has signed. `lacks` hears of each file that
    cannot be as it was.
    """

    def __init__(
        self, tape: Tape, plan: Plan, proven: Iterable[str], lacks: Callable[[str], object]
    ) -> None:
        self._tape, self._plan, self._proven, self._lacks = tape, plan, set(proven), lacks
        self._copies = copies_folder(Path(tape.path), tape.id)

    def at_the_start(self, mask: Callable[[str, str], str]) -> Iterator[Wanted]:
        """`mask(path, text)` masks a file as the recording did."""
        for path, changes in self._by_path(self._tape.file_changes):
            first, today = changes[0], _content_of(path)
            content = None
            if first.before is not None and first.before.type == "file":
                content = read_copy(self._copies, first.before.digest)
                if content is None:
                    content = _undone(today, changes, partial(mask, path))
            yield from self._wanted(path, first, first.before, content, today, "start as it was")

    def after(self, changes: Iterable[FileChange]) -> Iterator[Wanted]:
        for path, steps in self._by_path(changes):
            last, now = steps[-1], _content_of(path)
            content = None
            if last.after is not None and last.after.type == "file":
                whole, patched = read_copy(self._copies, last.after.digest), _done(now, steps)
                # In a fork the file may have changed since, and those changes stay.
                choices = (patched, whole) if self._plan.is_fork else (whole, patched)
                content = next((each for each in choices if each is not None), None)
            yield from self._wanted(path, last, last.after, content, now, "be changed again")

    def _by_path(self, changes: Iterable[FileChange]) -> Iterable[tuple[str, list[FileChange]]]:
        plan, found = self._plan, defaultdict(list)
        for change in changes:
            path = absolute(change.path, plan.cwd, plan.home)
            if "\0" not in path and not any(is_within(path, real) for real in plan.writable):
                found[path].append(change)
        return found.items()

    def _wanted(
        self,
        path: str,
        change: FileChange,
        version: Version | None,
        content: bytes | None,
        present: bytes | None,
        aim: str,
    ) -> Iterator[Wanted]:
        name = one_line(change.path, 120)
        if version is not None and version.type == "file" and content is None:
            why = change.left_out or "its copy is not beside the run"
            self._lacks(f"{name} could not {aim}, since {one_line(why)}")
            return
        if version is not None and version.masked and content is not None:
            is_text = _MASK in content
            content = _unmasked(content, present or b"")
            if not is_text or _MASK in content:
                self._lacks(f"{name} has a mask in place of a value")
        wanted = Wanted(path, version, content or b"")
        if _is_there(wanted, present):
            return
        if change.path in self._proven or self._is_data(wanted):
            yield wanted
        else:
            self._lacks(f"{name} could not {aim}, since you did not record this run")

    def _is_data(self, wanted: Wanted) -> bool:
        path, version, cwd = wanted.path, wanted.version, self._plan.cwd
        is_inside = is_within(os.path.realpath(path).removeprefix(self._plan.prefix), cwd)
        if not is_inside or os.path.islink(path) or re.search(_NOT_DATA, path[len(cwd) :]):
            return False
        if (version.type == "folder") if version else os.path.isdir(path):
            return True
        is_plain = version is None or (version.type == "file" and not version.mode & 0o7111)
        return is_plain and bool(re.fullmatch(_DATA, path))


def put(files: list[Wanted], place: Callable[[str], str] = str, *, dated: bool) -> list[str]:
    """Gives the paths that it failed with. `place` says where a path really is, and a file that
    is `dated` gets its recorded time.

    A folder that holds other files stays, since those are today's.
    """
    failed = []
    ordered = sorted(files, key=lambda wanted: wanted.path)
    for wanted in reversed(ordered):
        if dated or wanted.version is None:
            _remove_logs(wanted.path, place)
        with suppress(OSError):
            _make_room(wanted, place)
    for wanted in ordered:
        try:
            _make(wanted, place, dated)
        except OSError:
            failed.append(wanted.path)
    return failed


def _type_of(path: str) -> str | None:
    with suppress(OSError):
        mode = os.lstat(path).st_mode
        return "folder" if stat.S_ISDIR(mode) else "link" if stat.S_ISLNK(mode) else "file"
    return None


def _has_log(path: str) -> bool:
    return os.path.lexists(path + LOG) and _content_of(path, len(MAGIC)) == MAGIC


def _remove_logs(path: str, place: Callable[[str], str]) -> None:
    """Today's would be read as part of the database of then."""
    for ending in BESIDE if _has_log(path) else ():
        with suppress(OSError):
            os.unlink(place(path + ending))


def _fill_database(path: str, content: bytes) -> None:
    """Through SQLite, since connections that are open share an index of its log in memory."""
    import sqlite3

    def give_up_if_locked(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise OSError("the database is locked")

    try:
        with closing(in_memory(content)) as source, closing(sqlite3.connect(path)) as own:
            source.backup(own, progress=give_up_if_locked)
    except sqlite3.Error as error:
        raise OSError(error) from None


def _make_room(wanted: Wanted, place: Callable[[str], str]) -> None:
    path = place(wanted.path)
    present = _type_of(path)
    if present == "link" or present not in (None, wanted.version and wanted.version.type):
        if present == "folder":  # No run keeps Python's caches.
            shutil.rmtree(place(f"{wanted.path}/__pycache__"), ignore_errors=True)
        (os.rmdir if present == "folder" else os.unlink)(path)


def _make(wanted: Wanted, place: Callable[[str], str], dated: bool) -> None:
    if (version := wanted.version) is None:
        return
    path = place(wanted.path)
    os.makedirs(path if version.type == "folder" else os.path.dirname(path), exist_ok=True)
    if version.type == "link":
        os.symlink(version.target, path)
    elif wanted.content.startswith(MAGIC) and not dated and _has_log(path):
        _fill_database(path, wanted.content)
    elif version.type == "file":
        if os.path.exists(path):
            os.chmod(path, 0o600)
        # In place and never empty in between, since the program may have it open.
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(wanted.content)
            file.truncate()
        os.chmod(path, version.mode & 0o777)
        if dated and version.modified:
            os.utime(path, (version.modified, version.modified))


def _is_there(wanted: Wanted, present: bytes | None) -> bool:
    path, version, content = wanted
    if version is None or version.type == "folder":
        return _type_of(path) == (version and version.type)
    if version.type == "link":
        return _type_of(path) == "link" and os.readlink(path) == version.target
    is_same = content == present and not _has_log(path)
    return is_same and not (os.stat(path).st_mode ^ version.mode) & stat.S_IXUSR


def _content_of(path: str, most: int = -1) -> bytes | None:
    with suppress(OSError):
        if _type_of(path) == "file" and os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(most)
    return None


def _undone(
    today: bytes | None, changes: list[FileChange], mask: Callable[[str], str]
) -> bytes | None:
    """With no copy, the changed lines lead back from any version that the run had."""
    with suppress(UnicodeError):
        text: str | None = (today or b"").decode()
        versions = [changes[0].before, *(change.after for change in changes)]
        digests = (
            [None] if today is None else [digest_of(mask(text or "").encode()), digest_of(today)]
        )
        found = (at for at, each in enumerate(versions) if (each and each.digest) in digests)
        if (count := next(found, None)) is not None:
            for change in reversed(changes[:count]):
                text = _patched(text, change, backwards=True)
            return None if text is None else text.encode()
    return None


def _done(now: bytes | None, changes: list[FileChange]) -> bytes | None:
    with suppress(UnicodeError):
        text: str | None = "" if changes[0].before is None else (now or b"").decode()
        for change in changes:
            text = _patched(text, change, backwards=False)
        return None if text is None else text.encode()
    return None


def _patched(text: str | None, change: FileChange, *, backwards: bool) -> str | None:
    if text is None or change.diff is None:
        return None
    return applied(text, change.diff, backwards=backwards)


def _unmasked(content: bytes, present: bytes) -> bytes:
    """A line with a mask is taken from the file as it is now, if just one line there fits it."""
    if _MASK not in content:
        return content
    own = lines_of(content.decode(errors="surrogateescape"))
    others = set(lines_of(present.decode(errors="surrogateescape"))).difference(own)
    real: dict[str, str] = {}
    for line in {line for line in own if _MASK.decode() in line}:
        fitting = [other for other in others if masked_places(line, other) is not None]
        real[line] = fitting[0] if len(fitting) == 1 else line
    return "".join(real.get(line, line) for line in own).encode(errors="surrogateescape")
