"""Ask git what has changed, against a copy of its index. The repository is only read."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from unspool.launch.files.view import View

# Left on, these would start the user's programs, or write into the repository.
_SETTINGS = ("core.fsmonitor=false", "core.splitIndex=false", "core.hooksPath=/dev/null")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")
_MOST_NAMED = 200


def project_of(folder: str) -> str:
    """The top of the checkout that a folder lies in, or else the folder."""
    above = folder
    while not os.path.lexists(os.path.join(above, ".git")):
        if above == (above := os.path.dirname(above)):
            return folder
    return above


class Repository:
    """It raises `OSError` where git does not track `cwd`, and whenever git fails."""

    def __init__(self, cwd: str, view: View, folder: str) -> None:
        self.top, self._view, self._folder = project_of(cwd), view, folder
        if view.status(os.path.join(self.top, ".git")) is None:
            raise OSError("no repository")
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        self._env |= {"GIT_LFS_SKIP_SMUDGE": "1", "GIT_NO_LAZY_FETCH": "1"}
        self._is_ignored: dict[str, bool] = {}
        found = self._git("rev-parse", "--git-dir", "--git-common-dir").splitlines()
        own = (os.path.join(self.top, path.removeprefix(view.prefix)) for path in found)
        self.git_folders = list(dict.fromkeys(map(os.path.normpath, own)))
        self._env["GIT_INDEX_FILE"] = os.path.join(folder, "index")
        with suppress(FileNotFoundError):  # With its time, by which git judges its entries.
            shutil.copy2(f"{view.prefix}{self.git_folders[0]}/index", self._env["GIT_INDEX_FILE"])
        if cwd != self.top and self.ignored([cwd]):
            raise OSError("the folder is ignored")

    def differing(self, *, first: bool = False) -> tuple[list[str], list[str]]:
        """What may differ from the index or is not in it; and among that, other repositories."""
        with self._started(*_UNTRACKED, "--directory") as listing:
            changed = self._changed()
            if first and changed:  # Only their times may differ, as after a copy of the project.
                self._git("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
                changed = self._changed()
            untracked = _names(_output_of(listing))
        folders = [name for name in untracked if name.endswith("/")]
        named = [f":(literal){name}" for name in folders] if len(folders) < _MOST_NAMED else []
        inside = _names(self._git(*_UNTRACKED, "--", *named)) if folders else []
        between = {above for name in inside for above in _folders_above(name)}
        between = {name for name in between if name.startswith(tuple(folders))}
        paths = self._paths([*changed, *untracked, *between, *inside])
        return paths, self._paths(name for name in inside if name.endswith("/"))

    def _changed(self) -> list[str]:
        return _names(self._git("diff-files", "-z", "--name-only", "--ignore-submodules"))

    @contextmanager
    def originals(self, paths: list[str]) -> Iterator[View]:
        """Those that the index has, as a checkout writes them."""
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            words = ("checkout-index", "-q", "-z", "--stdin", f"--prefix={folder}{self.top}/")
            self._git(*words, paths=paths)
            yield View(folder)

    def ignored(self, paths: list[str]) -> set[str]:
        """Git is asked once about each, until a `.gitignore` is among them."""
        if any(path.endswith("/.gitignore") for path in paths):
            self._is_ignored.clear()
        if new := [path for path in paths if path not in self._is_ignored]:
            found = set(self._paths(_names(self._git("check-ignore", "-z", "--stdin", paths=new))))
            self._is_ignored |= {path: path in found for path in new}
        return {path for path in paths if self._is_ignored[path]}

    def _paths(self, names: Iterable[str]) -> list[str]:
        return sorted({os.path.join(self.top, name.rstrip("/")) for name in names})

    def _git(self, *words: str, paths: Iterable[str] = ()) -> str:
        names = "".join(f"{path[len(self.top) :].lstrip('/')}\0" for path in paths)
        with self._started(*words) as git:
            return _output_of(git, os.fsencode(names))

    def _started(self, *words: str) -> subprocess.Popen[bytes]:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        return subprocess.Popen(
            ["git", "-C", self._view.for_command(self.top), *settings, *words],
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            preexec_fn=self._view.enter,  # noqa: PLW1509 - it makes system calls, and takes no lock
            start_new_session=True,  # Ctrl-C is the program's.
        )


def _output_of(git: subprocess.Popen[bytes], given: bytes = b"") -> str:
    output, _ = git.communicate(given)
    if git.returncode not in (0, 1):  # With 1, it has found nothing.
        raise OSError(f"git ended with {git.returncode}")
    return os.fsdecode(output)


def _names(output: str) -> list[str]:
    return output.split("\0")[:-1]


def _folders_above(name: str) -> Iterator[str]:
    while name := os.path.dirname(name.rstrip("/")):
        yield f"{name}/"
