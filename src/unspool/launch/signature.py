"""Sign a run's command, so that a replay starts only what this user recorded."""

from __future__ import annotations

import hmac
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

_SIGNED = ("command", "cwd", "endpoints", "tools")
_KEY_BYTES = 32


def sign(run_id: str, info: dict[str, Any]) -> str | None:
    with suppress(OSError, RuntimeError):  # No home folder, or one that cannot be written.
        path = _key_path()
        if not path.exists():
            _make_key(path)
        return _signature(path.read_bytes(), run_id, info)
    return None


def is_signed(run_id: str, info: dict[str, Any]) -> bool:
    with suppress(OSError, RuntimeError):
        key, stated = _key_path().read_bytes(), str(info.get("signature")).encode()
        expected = _signature(key, run_id, info).encode()
        return len(key) >= _KEY_BYTES and hmac.compare_digest(expected, stated)
    return False


def _signature(key: bytes, run_id: str, info: dict[str, Any]) -> str:
    message = msgspec.json.encode([run_id, *map(info.get, _SIGNED)], order="sorted")
    return hmac.new(key, message, "sha256").hexdigest()


def _key_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "unspool" / "key"


def _make_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"key.{os.getpid()}")
    draft.touch(0o600)
    draft.write_bytes(os.urandom(_KEY_BYTES))
    with suppress(FileExistsError):  # Another process was first, and its key stands.
        os.link(draft, path)
    draft.unlink()
