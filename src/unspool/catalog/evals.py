"""The evals that a store holds."""

from __future__ import annotations

from contextlib import suppress

from unspool.catalog.base import Catalog, RunFilter, read_run
from unspool.evals.result import SUMMARY_LABEL, Evaluation, evaluation_in
from unspool.model.errors import RunNotFoundError, UnspoolError

# One that is still running, or was killed, holds no result. So many are looked past.
_UNFINISHED = 10


def evals_in(
    catalog: Catalog, limit: int, suite: str | None = None, *, partial: bool = False
) -> list[Evaluation]:
    """Newest first. A `partial` answer does not wait long for the index."""
    labels = SUMMARY_LABEL | ({"suite": suite} if suite else {})
    found = []
    for listed in catalog.runs(RunFilter(meta=labels, partial=partial), limit).found:
        with suppress(UnspoolError, FileNotFoundError):
            found.append(evaluation_in(catalog.follow(listed.id).refresh()))
    return found


def eval_in(catalog: Catalog, reference: str) -> Evaluation:
    """By its id, by that of one of its runs, or `last`."""
    if reference.strip().lower() == "last":
        for newest in evals_in(catalog, _UNFINISHED + 1):
            return newest
        raise RunNotFoundError("no eval has been run yet", hint="see `unspool eval --help`")
    run = read_run(catalog, reference)
    if isinstance(id := run.meta.get("eval"), str):
        run = read_run(catalog, id)
    return evaluation_in(run)
