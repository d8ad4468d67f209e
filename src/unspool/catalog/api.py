"""`unspool.runs`, `unspool.search` and `unspool.stats`.

A damaged run file is named in a warning, and the answer covers the others.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from unspool.catalog.base import GROUPINGS, Catalog, Finder, Hit, ListedRun, Query, RunFilter
from unspool.catalog.filters import Since, checked_limit, one_of, parse_since
from unspool.catalog.indexer import Track
from unspool.catalog.local import LocalCatalog
from unspool.model.errors import UnspoolError
from unspool.model.events import NOTE_KINDS, SPAN_KINDS, STATUSES
from unspool.model.runs import Run, RunSummary
from unspool.model.text import as_text
from unspool.recorder.settings import load_settings

if TYPE_CHECKING:
    from unspool.catalog.stats import Stats

Dir = str | os.PathLike[str] | None
# The command line sets this, to show a bar while files are indexed.
progress: ContextVar[Track] = ContextVar("progress", default=iter)


class DamagedRunWarning(UserWarning):
    """A run file was left out of an answer, or read only in part."""


def open_catalog(dir: Dir = None, *, track: Track = iter) -> Catalog:
    """The catalog of a local store. `track` wraps the list of files to index, to show progress."""
    return LocalCatalog(load_settings(dir=dir).store, track)


def run_filter(
    status: str | None = None,
    group: str | None = None,
    name: str | None = None,
    meta: Mapping[str, Any] | None = None,
    since: Since = None,
    text: str | None = None,
) -> RunFilter:
    """A filter from what a person typed."""
    pairs = {key: as_text(value) for key, value in (meta or {}).items()}
    return RunFilter(
        one_of("status", status, STATUSES), group, name, text, pairs, parse_since(since)
    )


def runs(
    *,
    status: str | None = None,
    group: str | None = None,
    name: str | None = None,
    meta: Mapping[str, Any] | None = None,
    since: Since = None,
    limit: int | None = None,
    dir: Dir = None,
) -> list[ListedRun]:
    """The recorded runs, newest first. `unspool.load(run.id)` opens one."""
    catalog = _finder(dir)
    found = catalog.runs(run_filter(status, group, name, meta, since), checked_limit(limit))
    _warn(catalog)
    return found


def search(
    text: str,
    *,
    run: Any = None,
    kind: str | None = None,
    status: str | None = None,
    since: Since = None,
    limit: int | None = None,
    dir: Dir = None,
) -> list[Hit]:
    """The spans and notes that hold every word of `text`, in all runs or in one."""
    query = Query(
        text,
        kind=one_of("kind", kind, (*SPAN_KINDS, *NOTE_KINDS, "run")),
        status=one_of("status", status, STATUSES),
        since=parse_since(since),
        limit=checked_limit(limit),
    )
    if not (text.strip() or query.kind or query.status):
        raise UnspoolError("nothing to search for", hint="give some text, a kind or a status")
    if run is not None:
        from unspool.catalog.documents import search_run

        return search_run(load_run(run, dir), query)
    catalog = _finder(dir)
    hits = catalog.search(query)
    _warn(catalog)
    return hits


def stats(
    run: Any = None,
    *,
    by: str | None = None,
    since: Since = None,
    dir: Dir = None,
) -> Stats:
    """Latency, tokens, cost and errors of one run or all, by model, tool, agent, day or group."""
    grouping, where = one_of("grouping", by, GROUPINGS), run_filter(since=since)
    if run is not None:
        from unspool.catalog.stats import run_stats

        if since is not None:
            raise UnspoolError(
                "`since` selects among many runs", hint="leave out the run or `since`"
            )
        return run_stats(load_run(run, dir), grouping)
    catalog = _finder(dir)
    found = catalog.stats(where, grouping)
    _warn(catalog)
    return found


def load_run(run: Any, dir: Dir) -> Run:
    from unspool.analysis.load import load

    if isinstance(run, Run):
        return run
    return load(run.id if isinstance(run, RunSummary) else run, dir=dir)


def _finder(dir: Dir) -> Finder:
    settings = load_settings(dir=dir)
    if dir is not None or not settings.server:
        return LocalCatalog(settings.store, progress.get())
    from unspool.catalog.remote import RemoteFinder
    from unspool.store.remote import Server

    return RemoteFinder(Server(settings.server, settings.token))


def refuse_on_server(doing: str, dir: Dir) -> None:
    """`ls` would show the server's runs, and `last` would then mean another one here."""
    if dir is None and (server := load_settings().server):
        raise UnspoolError(
            f"{doing} works only on a local store, and the runs are read from {server}",
            hint="add --dir .unspool, or unset UNSPOOL_SERVER",
        )


def _warn(catalog: Finder) -> None:
    for problem in catalog.problems:
        warnings.warn(problem, DamagedRunWarning, stacklevel=3)
