"""Open whatever a person names as a run."""

from __future__ import annotations

import os
from typing import Any

from unspool.analysis.load import load
from unspool.model.runs import Run


def open_run(run: Any, *, dir: str | os.PathLike[str] | None = None) -> Run:
    return load(run, dir=dir)
