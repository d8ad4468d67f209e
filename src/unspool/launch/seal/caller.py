"""What a stopped call is about, read from its process through /proc."""

from __future__ import annotations

import os
import re
import socket
import struct
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from unspool.calls.places import Place
from unspool.launch.seal.kernel import Stopped

_MESSAGE = struct.Struct("=QI4xQQ")  # The start of `msghdr`: its address, and its pieces.
_MMSGHDR_BYTES = 64
_MOST_MESSAGES = 1024
_ADDRESS_BYTES = 128
_QUESTION_BYTES = 300
_DNS_HEADER_BYTES = 12
_UNSPECIFIED, _NETLINK = 0, 16


class Message(NamedTuple):
    """`to` is None where it goes to the socket's peer, or only to the kernel."""

    to: Place | None
    data_at: int = 0
    size: int = 0


class Caller:
    """Its methods raise `OSError` if the process is gone, or hides its memory."""

    def __init__(self, call: Stopped) -> None:
        self._call = call
        self._folder = Path(f"/proc/{call.thread}")
        self._socket = self._folder / "fd" / str(call.arguments[0] & 0xFFFFFFFF)

    @cached_property
    def pid(self) -> int:
        status = (self._folder / "status").read_bytes()
        return int(re.findall(rb"^Tgid:\s*(\d+)", status, re.MULTILINE)[0])

    @property
    def program(self) -> str:
        return Path(f"/proc/{self.pid}/comm").read_text(errors="replace").strip()

    @cached_property
    def inode(self) -> int:
        return self._socket.stat().st_ino

    @cached_property
    def protocol(self) -> bytes:
        """Such as `TCP`, `UDPv6`, `UNIX-STREAM` or `NETLINK`."""
        return os.getxattr(self._socket, "system.sockprotoname")

    def sees(self, path: str) -> bool:
        """Among its own files, which in the scratch world are not ours."""
        return os.path.exists(f"{self._folder}/root{path}")

    def messages(self) -> Iterator[Message]:
        name, arguments = self._call.name, self._call.arguments
        if name in ("connect", "bind"):
            yield Message(self._place(arguments[1], arguments[2]))
        elif name == "sendto":
            yield Message(self._place(arguments[4], arguments[5]), arguments[1], arguments[2])
        elif name != "listen":
            count = min(arguments[2] & 0xFFFFFFFF, _MOST_MESSAGES) if name == "sendmmsg" else 1
            for index in range(count):
                header = self._read(arguments[1] + index * _MMSGHDR_BYTES, _MESSAGE.size)
                address, length, pieces, piece_count = _MESSAGE.unpack(header)
                first = struct.unpack("=QQ", self._read(pieces, 16)) if piece_count else ()
                yield Message(self._place(address, length), *first)

    def question(self, message: Message) -> str:
        """The name that a DNS query asks about."""
        data = self._read(message.data_at, min(message.size, _QUESTION_BYTES))
        labels, position = [], _DNS_HEADER_BYTES
        while position < len(data) and (length := data[position]):
            labels.append(data[position + 1 : position + 1 + length])
            position += 1 + length
        return b".".join(labels).decode("ascii", "replace").lower()

    def _place(self, address: int, length: int) -> Place | None:
        length = min(length & 0xFFFFFFFF, _ADDRESS_BYTES)
        if not address or not length:
            return None
        data = self._read(address, length).ljust(_ADDRESS_BYTES, b"\0")
        family, port = int.from_bytes(data[:2], "little"), int.from_bytes(data[2:4], "big")
        if family in (_UNSPECIFIED, _NETLINK):
            return None
        if family == socket.AF_UNIX:
            path = data[2:length] if data[2] == 0 else data[2:].partition(b"\0")[0]
            return Place.of(path, folder=str(self._folder / "cwd"))
        if family not in (socket.AF_INET, socket.AF_INET6):
            return Place(f"address-family-{family}")
        host = socket.inet_ntop(family, data[4:8] if family == socket.AF_INET else data[8:24])
        return Place.of((host, port), datagram=self.protocol.startswith(b"UDP"))

    def _read(self, address: int, size: int) -> bytes:
        with open(self._folder / "mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address & (1 << 56) - 1)  # Arm tags the top.
