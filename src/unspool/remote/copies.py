"""A server's run as a file on this machine, byte for byte, in the user's cache folder."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unspool.model.errors import RunNotFoundError
from unspool.remote.delivery import MAX_FILE_BYTES, RUN_ID, Portion
from unspool.remote.server import Server
from unspool.store.artifacts import artifact_path
from unspool.store.locate import SUFFIX, prepare
from unspool.store.locks import hold
from unspool.store.retention import remove_run

FETCHED = "fetched"  # In place of a date folder.
KEPT_S = 7 * 86400
# The end of a copy is fetched again, in case the run was removed and came back with other bytes.
_OVERLAP_BYTES = 1024


def _portion(server: Server, reference: str, offset: int) -> tuple[str, Portion]:
    """The run's id, and a part of its file."""
    if not reference or "/" in reference or not reference.strip("."):
        raise RunNotFoundError(f"no run matches `{reference}` on {server.url}")
    body, headers = server.request(f"/api/runs/{reference}/file", {"offset": offset})
    run_id, size = headers.get("Unspool-Run", ""), headers.get("Unspool-Size", "")
    if not (re.match(RUN_ID, run_id) and size.isdecimal()):
        raise server.not_ours()
    return run_id, Portion(body, int(size), headers.get("Unspool-Held") == "true")


class Copy:
    """Copies that nobody has used for a week are removed when another is made."""

    def __init__(self, server: Server, reference: str) -> None:
        self.server, self.id = server, _portion(server, reference, MAX_FILE_BYTES)[0]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        self._store = cache / "unspool" / server.key
        self.path = self._store / "runs" / FETCHED / f"{self.id}{SUFFIX}"
        prepare(self._store)
        self.path.parent.mkdir(exist_ok=True)
        self.path.touch(0o600)
        for path in self.path.parent.iterdir():
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > KEPT_S:
                    remove_run(self._store, path)

    @contextmanager
    def updated(self) -> Iterator[None]:
        """Inside, the copy is up to date, and is held as its original is while that runs."""
        self.path.touch(0o600)
        with self.path.open("r+b", buffering=0) as file:
            offset = max(0, file.seek(0, os.SEEK_END) - _OVERLAP_BYTES)
            while True:
                file.seek(offset)
                had = file.read(_OVERLAP_BYTES)
                _, portion = _portion(self.server, self.id, offset)
                if not portion.data.startswith(had):
                    offset = file.truncate(0)
                    continue
                file.seek(offset)
                offset += file.write(portion.data)
                if offset >= portion.size or not portion.data:
                    break
            if portion.held:
                hold(file.fileno())
            yield

    def fetch_artifact(self, name: str) -> Path | None:
        path = artifact_path(self._store, self.id, name)
        try:
            content = self.server.request(f"/api/runs/{self.id}/artifacts/{name}").body
        except RunNotFoundError:
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path
