"""`unspool.artifacts`: list, copy out or remove the files that runs produced."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unspool.analysis.load import ServerFollower, follow
from unspool.catalog.api import Dir, load_run, refuse_on_server, runs
from unspool.model.errors import RunNotFoundError, UnspoolError
from unspool.model.runs import Run
from unspool.store.artifacts import safe_name
from unspool.store.locate import store_of
from unspool.store.retention import remove_artifacts


@dataclass(frozen=True)
class RunArtifact:
    """`path` is where the file is now: the copy once extracted, None once cleaned away."""

    run: str
    span: str | None
    name: str
    size: int
    path: Path | None


def artifacts(
    run: Any = None,
    *,
    group: str | None = None,
    extract: str | os.PathLike[str] | None = None,
    clean: bool = False,
    dir: Dir = None,
) -> list[RunArtifact]:
    """The artifacts of a run (by default the last) or of a whole group, oldest first.

    `extract` copies them to a folder, with a subfolder for each run of a group. `clean` then
    removes them from the store; the logs stay as they are.
    """
    if clean:
        refuse_on_server("cleaning", dir)
    if group is None:
        chosen = [load_run("last" if run is None else run, dir)]
    elif run is not None:
        raise UnspoolError("both a run and a group were given", hint="give one of them")
    else:
        chosen = [load_run(member.id, dir) for member in reversed(runs(group=group, dir=dir))]
    if not chosen:
        raise RunNotFoundError(f"no run is in the group `{group}`", hint="see `unspool ls`")
    found = []
    for member in chosen:
        target = None if extract is None else Path(extract, "" if group is None else member.id)
        found += _handle(member, target, clean)
    return found


def _handle(run: Run, target: Path | None, clean: bool) -> list[RunArtifact]:
    found = []
    source = follow(run.id) if any(artifact.on_server for artifact in run.artifacts) else None
    for artifact in run.artifacts:
        kept = artifact.path
        if kept is None and isinstance(source, ServerFollower):
            kept = source.copy.fetch_artifact(artifact.name)
        path = None if clean else kept
        if target is not None and kept:
            path = target / safe_name(artifact.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(kept, path)
        found.append(RunArtifact(run.id, artifact.span, artifact.name, artifact.size, path))
    if clean and run.path:
        remove_artifacts(store_of(run.path) or run.path.parent, run.path)
    return found
