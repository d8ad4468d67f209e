"""Python's own work on files: tell the launcher of each change, and keep a replay to its own files.

The functions are wrapped, since an audit hook would be called for every `id()` of the program.
"""

from __future__ import annotations

import errno
import os
import sys
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any, NamedTuple

from unspool.calls import files
from unspool.calls.outside import Active
from unspool.hooks.hook import Hook
from unspool.hooks.targets import Target
from unspool.model.interrupts import ignored
from unspool.model.keys import Info
from unspool.recorder.current import current
from unspool.recorder.faults import shielded
from unspool.this_process import with_real_paths
from unspool.values.exceptions import drop_our_frames
from unspool.values.masking.dotenv import is_dotenv, secrets_in
from unspool.values.masking.masker import add_secrets

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_F_GETPATH = 50  # On macOS.
# The path of such an `open` says nothing: its opener chooses the file, through `os.open`.
has_opener: ContextVar[bool] = ContextVar("unspool_has_opener", default=False)


class Place(NamedTuple):
    """An argument that is a path. With `follows`, a link stands for what it points to."""

    position: int = 0
    name: str = "path"
    writes: bool = True
    follows: bool = False
    folder: str = "dir_fd"
    whole: bool = False  # A folder is moved, with all that is in it.


class Use:
    """One call of a function of files."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._function, self._args, self._kwargs = function, list(args), dict(kwargs)
        self.given: dict[str, Any] = {}  # By the path that has taken its place.
        self.written: list[str] = []

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return (
            self._args[position] if position < len(self._args) else self._kwargs.get(name, default)
        )

    def replace(self, place: Place, value: Any) -> None:
        if place.position < len(self._args):
            self._args[place.position] = value
        else:
            self._kwargs[place.name] = value

    def prepare(self, place: Place) -> None:
        given = self.argument(place.position, place.name)
        if not isinstance(given, str | bytes | os.PathLike) or not (raw := os.fspath(given)):
            return
        found = self.locate(absolute(os.fsdecode(raw), self._kwargs.get(place.folder)), place)
        if found is not None:
            path = found + "/" * os.fsdecode(raw).endswith("/")
            self.replace(place, path if isinstance(raw, str) else os.fsencode(path))
            self.given[path] = raw

    def locate(self, path: str, place: Place) -> str | None:
        """Note it, and give the path of its copy if the replay works on those."""
        follows = place.follows and self._kwargs.get("follow_symlinks", True)
        copies = Active.player and Active.player.copies
        if place.writes and (span := current()) is not None and span.run.watcher:
            with shielded("noting a changed file"):
                name = copies.name_of(path, follow=follows)[0] if copies else _real(path, follows)
                files.changing([name], whole_folders=place.whole)
                self.written.append(name)
        if not copies:
            return None
        if place.writes:
            return copies.to_write(path, follow=follows, whole=place.whole)
        return copies.to_read(path, follow=follows)

    def perform(self) -> Any:
        try:
            return self._function(*self._args, **self._kwargs)
        except OSError as error:
            for name in ("filename", "filename2"):
                if isinstance(path := getattr(error, name), str) and path in self.given:
                    setattr(error, name, self.given[path])
            if Active.player and self.written and error.errno == errno.EROFS:
                Active.player.guard.note_refused_write(self.written[-1])
            raise


def absolute(path: str, folder: int | None = None) -> str:
    if os.path.isabs(path):
        return path
    return os.path.join(os.getcwd() if folder is None else path_of(folder), path)


def path_of(descriptor: int) -> str:
    import fcntl
    import posix

    if sys.platform == "linux":
        return posix.readlink(f"/proc/self/fd/{descriptor}")
    return os.fsdecode(fcntl.fcntl(descriptor, _F_GETPATH, bytes(1024)).partition(b"\0")[0])


def _real(path: str, follows: bool) -> str:
    folder, name = os.path.split(path.rstrip("/"))
    in_real_folder = os.path.normpath(os.path.join(os.path.realpath(folder), name))
    return os.path.realpath(in_real_folder) if follows else in_real_folder


def folder_for_child(folder: Any) -> Any:
    """In a block, the process and its children stay in the real folders where there are any."""
    import posix

    player = Active.player
    if not (player and player.copies) or (player.plan.is_block and posix.access(folder, os.F_OK)):
        return folder
    return player.copies.to_read(absolute(os.fsdecode(folder)))


def is_wanted(places: tuple[Place, ...]) -> bool:
    if Active.player and Active.player.copies:
        return True
    return any(place.writes for place in places) and bool((span := current()) and span.run.watcher)


def with_paths(*places: Place) -> Callable[..., Any]:
    def call(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not is_wanted(places):
            return original(*args, **kwargs)
        use = Use(original, args, kwargs)
        for place in places:
            use.prepare(place)
        result = use.perform()
        files.changed(use.written)
        if places[0].whole and use.written and os.path.isdir(use.written[-1]):
            files.moved_to(use.written[-1])
        return result

    return call


def _opened(use: Use, place: Place, is_open: Callable[[Any], Callable[[], bool]]) -> Any:
    if not is_wanted((place,)):
        return use.perform()
    use.prepare(place)
    result = use.perform()
    files.changed(use.written, is_open(result) if use.written else None)
    return result


def _open(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    mode = args[1] if len(args) > 1 else kwargs.get("mode", "r")
    writes = isinstance(mode, str) and bool(mode.strip("rbt"))
    if not writes:
        _note_env_file(args[0] if args else kwargs.get("file"))
    if not (writes or Active.player):
        return original(*args, **kwargs)
    if kwargs.get("opener"):
        token = has_opener.set(True)
        try:
            return original(*args, **kwargs)
        finally:
            has_opener.reset(token)
    file = _opened(
        use := Use(original, args, kwargs), Place(0, "file", writes, True), _file_is_open
    )
    for given in use.given.values():
        getattr(getattr(file, "buffer", file), "raw", file).name = given
    return file


def _note_env_file(path: Any) -> None:
    """Its secrets are masked, and a replay has to know where the program's keys may come from."""
    if isinstance(path, str | os.PathLike) and is_dotenv(os.path.basename(text := str(path))):
        with shielded("noting a file"):
            add_secrets(secrets_in([Path(text)]))
            if (span := current()) and span.run.watcher:
                span.run.add_info({Info.ENV_FILES: [with_real_paths(os.path.abspath(text))]})


def _file_is_open(file: Any) -> Callable[[], bool]:
    own = weakref.ref(file)

    def is_open() -> bool:
        with ignored(ValueError):  # Its buffer has been detached, and lives on.
            return (found := own()) is not None and not found.closed
        return True

    return is_open


def _descriptor_is_open(number: int) -> Callable[[], bool]:
    status = os.fstat(number)

    def is_open() -> bool:
        with ignored(OSError):
            return os.path.samestat(os.fstat(number), status)
        return False

    return is_open


def _os_open(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    use = Use(original, args, kwargs)
    if not isinstance(flags := use.argument(1, "flags"), int):
        return use.perform()
    if flags & os.O_EXCL:
        _keep_real_if_temporary(use)
    follows = not flags & (os.O_NOFOLLOW | os.O_EXCL)
    return _opened(use, Place(0, "path", bool(flags & WRITING), follows), _descriptor_is_open)


def _mkdir(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _keep_real_if_temporary(Use(original, args, kwargs))
    return with_paths(Place())(original, args, kwargs)


def _keep_real_if_temporary(use: Use) -> None:
    """In a block, a new temporary file is real: other programs and later tests need it."""
    player, given = Active.player, use.argument(0, "path")
    if player and player.copies and player.plan.is_block and isinstance(given, str | os.PathLike):
        player.copies.keep_real_if_temporary(absolute(os.fspath(given)), player.plan.cwd)


_RENAMED = (Place(0, "src", folder="src_dir_fd", whole=True), Place(1, "dst", folder="dst_dir_fd"))


def _rename(original: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return with_paths(*_RENAMED)(original, args, kwargs)
    except OSError as error:
        if not Active.player or error.errno not in (errno.EXDEV, errno.EBUSY):
            raise
    # An overlay renames no old folder, and what was one file system may now be several.
    import shutil

    use = Use(original, args, kwargs)
    given = ((use.argument(p.position, p.name), kwargs.get(p.folder)) for p in _RENAMED)
    source, target = (absolute(os.fsdecode(path), folder) for path, folder in given)
    if os.path.isdir(source) and not os.path.islink(source):
        if os.path.isdir(target):
            os.rmdir(target)
        shutil.copytree(source, target, symlinks=True)
        shutil.rmtree(source)
    else:
        shutil.copy2(source, target, follow_symlinks=False)
        os.unlink(source)
    return None


class _Function:
    """Like a built-in function, and unlike one of Python's, it does not become a method."""

    def __init__(self, original: Any, call: Callable[..., Any]) -> None:
        self.__wrapped__, self._call = original, partial(call, original)
        self.__module__, self.__doc__ = original.__module__, original.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._call(args, kwargs)
        except Exception as error:
            drop_our_frames(error)
            raise

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return BuiltinFunctionType

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        from pkgutil import resolve_name

        module = self.__module__.lstrip("_").replace("posix", "os")
        return resolve_name, (f"{module}:{self.__name__}",)


class OnBuiltin(Hook):
    """`call(original, args, kwargs)` takes the function's place, in every module that has it."""

    def __init__(self, target: str, call: Callable[..., Any]) -> None:
        super().__init__(target)
        self._call = call

    def attach(self, target: Target, package: str) -> None:
        original = getattr(target.owner(), target.name)
        if type(original) is _Function:
            return
        function = _Function(original, self._call)
        for name, module in list(sys.modules.items()):
            if name not in _KEEP_THE_ORIGINALS and type(module) is type(sys):
                for alias in (target.name, *_ALIASES):
                    if vars(module).get(alias) is original and not name.startswith("unspool."):
                        setattr(module, alias, function)
        for able in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            able.update([function] * (original in able))


_KEEP_THE_ORIGINALS = ("posix", "_io", "_sqlite3")
_ALIASES = ("_builtin_open", "bltn_open")

WRITES = [
    OnBuiltin("builtins:open", _open),
    OnBuiltin("os:open", _os_open),
    OnBuiltin("os:mkdir", _mkdir),
    OnBuiltin("os:rename,replace", _rename),
    OnBuiltin("os:remove,unlink,rmdir,mkfifo", with_paths(Place())),
    OnBuiltin("os:chmod,truncate", with_paths(Place(follows=True))),
    OnBuiltin("os:symlink", with_paths(Place(1, "dst"))),
    OnBuiltin("os:link", with_paths(_RENAMED[0]._replace(whole=False), _RENAMED[1])),
]
