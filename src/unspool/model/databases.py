"""An SQLite database counts as one file, with all that its write-ahead log has committed.

When the log is folded in is a matter of chance, and a mask would break its checksums.
See https://www.sqlite.org/fileformat.html.
"""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite3 import Connection

MAGIC = b"SQLite format 3\0"
LOG = "-wal"
BESIDE = (LOG, "-shm", "-journal")
_LOG_HEADER, _FRAME_HEADER = struct.Struct(">8xI4x8s8x"), struct.Struct(">II8s8x")


def uses_log(content: bytes) -> bool:
    return content.startswith(MAGIC) and content[18:19] == b"\2"


def in_memory(content: bytes) -> Connection:
    import sqlite3

    database = sqlite3.connect(":memory:")
    database.deserialize(content[:18] + b"\1\1" + content[20:])  # One in memory has no log.
    return database


def with_log(database: bytes, log: bytes) -> bytes:
    if len(log) < _LOG_HEADER.size:
        return database
    size, salt = _LOG_HEADER.unpack_from(log)
    result, pending, step = bytearray(database), {}, _FRAME_HEADER.size + size
    for at in range(_LOG_HEADER.size, len(log) - step + 1, step):
        page, pages, own_salt = _FRAME_HEADER.unpack_from(log, at)
        if own_salt != salt or pages * size > len(database) + len(log):  # From an earlier round.
            break
        pending[page] = log[at + _FRAME_HEADER.size : at + step]
        if pages:  # A commit, which gives the database's new length.
            result += bytes(max(0, pages * size - len(result)))
            for number, content in pending.items():
                result[(number - 1) * size : number * size] = content
            del result[pages * size :]
            pending.clear()
    return bytes(result)
