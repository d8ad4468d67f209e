"""With Landlock a process gives up the right to write outside a few paths. See landlock(7)."""

from __future__ import annotations

import os
import stat
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

from unspool.launch.scratch.system import call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = 0x1FF0
_SCOPE_SIGNAL = 1 << 1
_FIRST_WITH_SCOPES = 6


def version() -> int:
    """0 where there is none."""
    with suppress(OSError):
        return call("syscall", _CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    return 0


def restrict(writable: Iterable[str] | None) -> None:
    """For good, and for all children. With None, only signals to other processes are given up."""
    level = version()
    rights = _WRITE_FILE | _MAKE_AND_REMOVE | _REFER * (level > 1) | _TRUNCATE * (level > 2)
    rights *= writable is not None
    scopes = _SCOPE_SIGNAL * (level >= _FIRST_WITH_SCOPES)
    if not (rights or scopes):
        return
    wanted = struct.pack("=QQQ", rights, 0, scopes)
    rules = call("syscall", _CREATE_RULESET, wanted, len(wanted), 0)
    if writable is not None:
        _allow(rules, "/dev", _WRITE_FILE | (rights & _TRUNCATE))
        for path in ("/dev/shm", "/proc/self/fd/1", "/proc/self/fd/2", *writable):
            _allow(rules, path, rights)
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _allow(rules: int, path: str, rights: int) -> None:
    with suppress(OSError):  # It is not there, or is a pipe, for which there are no rules.
        number = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(number).st_mode):
            rights &= _WRITE_FILE | _TRUNCATE
        call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", rights, number), 0)
