"""Hosts that allow less, and a way to see that no file has changed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

KEY = "sk-proj-" + "Zq7Rt2Lm9Xw4" * 4

# Before a command, this forbids it namespaces, as Docker does. The machine's limit stays as it is.
_FORBID = "echo 0 > /proc/sys/user/max_user_namespaces"
_BARE = 'exec setpriv --bounding-set=-all --inh-caps=-all "$@"'
NO_NAMESPACES = ["unshare", "-Ur", "sh", "-c", f"{_FORBID} && {_BARE}", "-"]
if not shutil.which("unshare") or subprocess.call([*NO_NAMESPACES, "true"], stderr=-3):
    NO_NAMESPACES = []  # This host has none anyway.

# In place of `python -m unspool`: a kernel without Landlock, as far as unspool can tell.
_NO_LANDLOCK = """
from unspool.launch.scratch import landlock; landlock.version = lambda: 0
from unspool.cli.main import main; main()
"""
_UNSPOOL = [sys.executable, "-m", "unspool"]
RUNGS = {
    "scratch": _UNSPOOL,
    "copy": [*NO_NAMESPACES, *_UNSPOOL],
    "python": [*NO_NAMESPACES, sys.executable, "-c", _NO_LANDLOCK],
}


def commit_all(folder):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run(["git", *who, *words], cwd=folder, check=True)


def files_in(*folders, but=".unspool"):
    """The mode, the time and the content of each, leaving out the folders of that name."""
    found = {}
    for above, inner, names in (step for folder in folders for step in os.walk(folder)):
        inner[:] = [name for name in inner if name != but]
        found |= dict.fromkeys(str(Path(above, name)) for name in inner)
        for path in (Path(above, name) for name in names):
            status = path.lstat()
            content = path.read_bytes() if path.is_file() else None
            found[str(path)] = status.st_mode, status.st_mtime_ns, content
    return found


def stored_in(store):
    return b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
