"""Files that a run produced, kept beside its log. A name cannot leave the run's folder."""

from __future__ import annotations

import re
from pathlib import Path

from unspool.store.locate import prepare

_MAX_PART_BYTES = 200


def artifact_folder(store: Path, run_id: str) -> Path:
    return store / "artifacts" / safe_name(run_id)


def safe_name(name: str) -> str:
    """The name as a relative path with no `..`, drive or control character."""
    parts = re.split(r"[/\\]", re.sub(r"[\x00-\x1f\x7f:\ud800-\udfff]", "_", name))
    kept = [part.encode()[-_MAX_PART_BYTES:] for part in parts if part.strip(". ")]
    return "/".join(part.decode(errors="ignore") for part in kept[-10:]) or "artifact"


def artifact_path(store: Path, run_id: str, name: str) -> Path:
    return artifact_folder(store, run_id) / safe_name(name)


def save_artifact(store: Path, run_id: str, name: str, data: bytes) -> str:
    """Keep `data`, and give the name it is kept under: a name used twice gets a number."""
    prepare(store)
    (store / "artifacts").mkdir(mode=0o700, exist_ok=True)
    first = path = artifact_path(store, run_id, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    number = 1
    while True:
        try:
            with path.open("xb") as file:
                file.write(data)
            return path.relative_to(artifact_folder(store, run_id)).as_posix()
        except FileExistsError:
            number += 1
            path = first.with_stem(f"{first.stem}-{number}")
