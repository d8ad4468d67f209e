"""The seccomp filter, and the listener on which the kernel asks about each call that it stops.

A filter binds the thread that sets it, and every process that this thread then starts.
See seccomp(2) and seccomp_unotify(2).
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class NoSealError(Exception):
    """Its text says why this machine has none."""


class _Machine(NamedTuple):
    audit_arch: int
    seccomp: int
    prctl: int
    calls: dict[str, int]


_CALLS = ("connect", "bind", "listen", "sendto", "sendmsg", "sendmmsg")
_MACHINES = {
    "x86_64": _Machine(
        0xC000003E, 317, 157, dict(zip(_CALLS, (42, 49, 50, 44, 46, 307), strict=True))
    ),
    "aarch64": _Machine(
        0xC00000B7, 277, 167, dict(zip(_CALLS, (203, 200, 201, 206, 211, 269), strict=True))
    ),
}
_OLDEST_KERNEL = (5, 5)  # The first that can let a stopped call go on.
_IO_URING_SETUP = 425
_FIRST_X32_CALL = 0x40000000
_MSG_NOSIGNAL = 0x4000

_PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 4, 38
_SET_MODE_FILTER = 1
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1 << 2, 1 << 3, 1 << 5
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_QUESTION, _ANSWER = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")
_CONTINUE = 1


class Stopped(NamedTuple):
    """A system call that waits for our answer."""

    id: int
    thread: int
    name: str
    arguments: tuple[int, ...]


class Listener:
    """Making one seals the calling thread for good. Once it is closed, the stopped calls fail."""

    def __init__(self) -> None:
        machine = _this_machine()
        self._names = {number: name for name, number in machine.calls.items()}
        self.descriptor = _set_filter(machine)

    def receive(self) -> Stopped | None:
        """None if a signal has ended the call meanwhile."""
        import fcntl

        question = bytearray(_QUESTION.size)
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, question)
        except (FileNotFoundError, InterruptedError):
            return None
        id, thread, _, number, _, _, *arguments = _QUESTION.unpack(question)
        return Stopped(id, thread, self._names[number], tuple(arguments))

    def answer(self, call: Stopped, error: int | None) -> None:
        """With None the call is made. Otherwise it is not, and ends with that errno, or with 0."""
        import fcntl

        answer = _ANSWER.pack(call.id, 0, -(error or 0), _CONTINUE if error is None else 0)
        with suppress(FileNotFoundError):
            fcntl.ioctl(self.descriptor, _SEND, bytearray(answer))

    def close(self) -> None:
        os.close(self.descriptor)


def _this_machine() -> _Machine:
    if sys.platform != "linux":
        raise NoSealError("the seal needs Linux")
    system = os.uname()
    if system.machine not in _MACHINES or sys.maxsize < 2**32:
        raise NoSealError("the seal needs a 64-bit Python on x86-64 or Arm")
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < _OLDEST_KERNEL:
        raise NoSealError("the seal needs Linux 5.5 or later")
    if not os.access(f"/proc/{os.getpid()}/mem", os.R_OK):
        raise NoSealError("the seal needs /proc")
    with suppress(OSError):
        scope = int(Path("/proc/sys/kernel/yama/ptrace_scope").read_text())
        if scope > (2 if os.geteuid() == 0 else 1):
            raise NoSealError(f"kernel.yama.ptrace_scope is {scope}, which hides a call's address")
    return _MACHINES[system.machine]


def _set_filter(machine: _Machine) -> int:
    libc = ctypes.CDLL(None, use_errno=True)
    code = _filter(machine)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    libc.prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    # From Linux 5.19, a signal need not disturb a call that we are deciding on.
    for newer in (_WAIT_KILLABLE_RECV, 0):
        numbers = (machine.seccomp, _SET_MODE_FILTER, _NEW_LISTENER | _SPEC_ALLOW | newer)
        if (descriptor := libc.syscall(*map(ctypes.c_long, numbers), program)) >= 0:
            return int(descriptor)
    if (error := ctypes.get_errno()) == errno.EBUSY:
        raise NoSealError("this process already has a seccomp listener, and Linux allows only one")
    raise NoSealError(f"this host refuses a seccomp listener ({os.strerror(error)})")


def _filter(machine: _Machine) -> bytes:
    """Classic BPF. A step is (operation, operand, where to go if true, where if false)."""
    always = [number for name, number in machine.calls.items() if name != "sendto"]
    flags, address = _ARGUMENTS_AT + 3 * 8, _ARGUMENTS_AT + 4 * 8
    steps = [
        (_LOAD, _ARCH_AT, "", ""),
        # A 32-bit program numbers its calls differently, and io_uring connects with no call.
        (_IF_EQUAL, machine.audit_arch, "", "fail"),
        (_LOAD, _NUMBER_AT, "", ""),
        (_IF_AT_LEAST, _FIRST_X32_CALL, "fail", ""),
        (_IF_EQUAL, _IO_URING_SETUP, "fail", ""),
        *((_IF_EQUAL, number, "ask", "") for number in always),
        (_IF_EQUAL, machine.calls["sendto"], "sendto", ""),
        # A process that hid its memory could not be judged, so it only seems to.
        (_IF_EQUAL, machine.prctl, "", "allow"),
        (_LOAD, _ARGUMENTS_AT, "", ""),
        (_IF_EQUAL, _PR_SET_DUMPABLE, "", "allow"),
        (_LOAD, _ARGUMENTS_AT + 8, "", ""),
        (_IF_EQUAL, 0, "pretend", "allow"),
    ]
    sendto = [
        # A plain `send` has no address, and is left alone unless it looks like a resolver's.
        (_LOAD, flags, "", ""),
        (_IF_ANY_BIT, _MSG_NOSIGNAL, "ask", ""),
        (_LOAD, address, "", ""),
        (_IF_EQUAL, 0, "", "ask"),
        (_LOAD, address + 4, "", ""),
        (_IF_EQUAL, 0, "allow", "ask"),
    ]
    ends = {"allow": _ALLOW, "ask": _ASK, "fail": _FAIL | errno.ENOSYS, "pretend": _FAIL}
    places = {"sendto": len(steps)}
    steps += sendto
    places |= {name: len(steps) + index for index, name in enumerate(ends)}
    steps += [(_RETURN, verdict, "", "") for verdict in ends.values()]
    code = b""
    for index, (operation, operand, *targets) in enumerate(steps):
        jumps = [places[target] - index - 1 if target else 0 for target in targets]
        code += struct.pack("=HBBI", operation, *jumps, operand)
    return code
