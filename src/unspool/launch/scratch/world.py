"""Give a replay files of its own, on the best rung that this host allows."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from unspool.launch.files.folders import MAX_LISTED
from unspool.launch.files.repository import project_of
from unspool.launch.files.view import View
from unspool.launch.scratch import copying, landlock
from unspool.launch.scratch.namespace import Layout, Namespace, NoNamespaceError
from unspool.launch.temporary import temporary_folder
from unspool.model.files import is_within
from unspool.playback.copies import Copies, with_copies
from unspool.playback.files import Wanted, put
from unspool.playback.plan import Plan

_OTHER_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


class World:
    """Making one sets the rung and its paths in the `plan`. `reason` says why it is no better one.

    The files of `start` are put as they were, but for those that `failed`. `changed` are all that
    the recording changed, and `since` is when it began. The `real` paths stay so.
    """

    def __init__(
        self,
        plan: Plan,
        stack: ExitStack,
        *,
        start: list[Wanted],
        changed: Sequence[str],
        real: Sequence[str],
        since: float,
        is_python: bool,
    ) -> None:
        self._plan, self.reason = plan, ""
        self.enter: Callable[[], None] | None = None
        self._temporary = os.path.realpath(tempfile.gettempdir())
        try:
            layout = _layout(plan.cwd, plan.home, changed, [plan.folder, *real, *plan.writable])
            space = Namespace(plan.folder, layout, partial(put, start, dated=True))
        except NoNamespaceError as error:
            self.reason = str(error)
            copies = self._copy(real, since, is_python)
            self.view, self.failed = View(plan.prefix), put(start, copies.to_write, dated=True)
        else:
            stack.callback(space.close)
            plan.files, self.enter = "scratch", space.enter
            self.view, self.failed = View(space.root, space.enter), space.prepared

    def _copy(self, real: Sequence[str], since: float, is_python: bool) -> Copies:
        plan, project = self._plan, project_of(self._plan.cwd)
        plan.prefix, plan.real = f"{plan.folder}/files", tuple(real)
        # Python's own paths are translated as it uses them. Other programs have to be given theirs.
        moved = (project, plan.home, *[self._temporary] * (not is_python))
        plan.moved = tuple(folder for folder in dict.fromkeys(moved) if folder != "/")
        copies = Copies(plan.prefix, (*plan.writable, *real))
        is_home = is_within(plan.home, project)
        copying.copy_project(copies, project, MAX_LISTED if is_home else copying.MAX_COPIED)
        copies.to_write(self._temporary)
        copying.copy_settings(copies, plan.home, since, hidden_only=True)
        if not is_python:
            for folder in (self._temporary, *copying.folders_named_in(os.environ, self._temporary)):
                copying.copy_settings(copies, folder, since, hidden_only=False)
        if landlock.version():
            plan.files = "copy"
            self.enter = partial(landlock.restrict, (plan.folder, *real, *plan.writable))
        else:
            self.reason += "; it has no Landlock"
        return copies

    def for_program(
        self, argv: Sequence[str], env: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str], str]:
        """Its command, its environment and its working folder."""
        prefix, moved, cwd = self._plan.prefix, self._plan.moved, self._plan.cwd
        env = {**env, "PWD": cwd} if os.path.realpath(env.get("PWD", cwd)) != cwd else dict(env)
        if not prefix:
            return list(argv), env, cwd
        words = [argv[0], *(with_copies(word, prefix, moved) for word in argv[1:])]
        own = {"HOME": prefix + self._plan.home, "TMPDIR": prefix + self._temporary}
        return words, copying.moved_environment(env, prefix, moved) | own, prefix + cwd


def _layout(cwd: str, home: str, changed: Sequence[str], real: list[str]) -> Layout:
    needed = [project_of(cwd), os.path.realpath(tempfile.gettempdir()), *[home] * (home != "/")]
    elsewhere = {_nearest_folder(path) for path in changed} - {"/"}
    # A folder above a needed one may have other file systems in it, and then both would fail.
    wanted = [
        f for f in (*_OTHER_TEMPORARY, *elsewhere) if not any(is_within(n, f) for n in needed)
    ]
    return Layout(cwd, needed, ["/tmp"] * any(is_within(n, "/tmp") for n in needed) + wanted, real)


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path := os.path.dirname(path)):
        pass
    return path


def best_rung(cwd: str) -> tuple[str, str]:
    """That of a replay in this folder, and why it is no better one. It finds out by trying."""
    layout = _layout(cwd, os.path.realpath(os.path.expanduser("~")), (), [])
    try:
        with temporary_folder(project_of(cwd)) as folder:
            Namespace(folder, layout, list).close()
    except NoNamespaceError as error:
        return (
            ("copy", str(error))
            if landlock.version()
            else ("python", f"{error}; it has no Landlock")
        )
    return "scratch", ""
