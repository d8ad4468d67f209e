"""`unspool.explain` and `unspool.diff`, which take any run, also another tool's file."""

from __future__ import annotations

import os

from unspool.analysis import diff as diffs
from unspool.analysis import explain as explanations
from unspool.analysis.collector import collector_paused
from unspool.analysis.load import Reference
from unspool.opening import open_run


def explain(
    run: Reference = "last",
    expect_tool: str | None = None,
    *,
    dir: str | os.PathLike[str] | None = None,
) -> explanations.Explanation:
    """Say what went wrong in a run. With `expect_tool`, also what became of that tool."""
    with collector_paused():
        return explanations.explain(open_run(run, dir=dir), expect_tool)


def diff(a: Reference, b: Reference, *, dir: str | os.PathLike[str] | None = None) -> diffs.Diff:
    """Align two runs step by step, and say where they part."""
    with collector_paused():
        return diffs.diff(open_run(a, dir=dir), open_run(b, dir=dir))
