"""Where a recorded command runs again: in its own folder, or at that place in this checkout."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence

from unspool.launch.files.repository import project_of
from unspool.model.files import is_within
from unspool.model.keys import Info
from unspool.model.runs import Run


def command_here(run: Run) -> tuple[list[str], str]:
    """With the paths of this checkout, where the user is in another one than was recorded."""
    argv, cwd, here = run.info[Info.COMMAND], run.info[Info.CWD], os.getcwd()
    old, new = _top_of(cwd, run), project_of(here)
    if new == here and not os.path.lexists(f"{here}/.git"):  # With no git, only the folder tells.
        old = cwd
        if is_within(here, cwd) or is_within(cwd, here):
            return argv, cwd
    words = [_moved(word, old, new) for word in argv]
    folder = os.path.normpath(new + cwd[len(old) :])
    if old == new or not os.path.isdir(folder):
        return argv, cwd
    script = script_of(words)
    is_ours = is_within(os.path.join(folder, script), new) and os.path.exists(
        os.path.join(folder, script)
    )
    return (words, folder) if (script and is_ours) or _has_commit(new, run) else (argv, cwd)


def checkouts_of(run: Run, cwd: str) -> tuple[str, str]:
    """The top of the recorded one, and that of the one in which it runs in `cwd`."""
    return _top_of(run.info[Info.CWD], run), project_of(cwd)


def script_of(argv: Sequence[str]) -> str:
    """Empty for a module, and for an installed program."""
    scripts = (word for word in argv[:4] if word.endswith((".py", ".sh", ".js", ".mjs", ".ts")))
    return next(scripts, "")


def _top_of(cwd: str, run: Run) -> str:
    """The recording's checkout may be gone, so it says how far down its folder lay."""
    below = run.info.get(Info.GIT_PREFIX)
    return cwd.removesuffix(f"/{below}") if isinstance(below, str) else project_of(cwd)


def _moved(word: str, old: str, new: str) -> str:
    """What this checkout lacks, such as an environment, is still taken from the other."""
    return (
        new + word[len(old) :]
        if is_within(word, old) and os.path.exists(new + word[len(old) :])
        else word
    )


def _has_commit(folder: str, run: Run) -> bool:
    commit = str(run.info.get(Info.GIT))
    if not commit.isalnum() or not os.path.lexists(f"{folder}/.git"):
        return False
    asked = ["git", "-C", folder, "cat-file", "-e", commit]
    try:
        return subprocess.run(asked, capture_output=True, timeout=10).returncode == 0
    except (OSError, subprocess.SubprocessError):
        return False
