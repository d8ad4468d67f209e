"""`unspool.runs`, `unspool.search`, `unspool.stats` and `unspool.problems`.

A damaged run file is named in a warning, and the answer covers the others. A warning also says
why a query cannot match.
"""

from __future__ import annotations

import os
import sys
import traceback
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from unspool.catalog.base import (
    Answer,
    Catalog,
    Finder,
    Found,
    Hit,
    ListedRun,
    Order,
    Query,
    RunFilter,
)
from unspool.catalog.filters import GROUPINGS, SORTS, Since, checked_limit, one_of, parse_since
from unspool.catalog.local.catalog import LocalCatalog
from unspool.catalog.local.indexer import Track
from unspool.catalog.problems import MOST_PROBLEMS, Problem, Problems
from unspool.catalog.terms import label_key, parse_query
from unspool.model.errors import UnspoolError
from unspool.model.events import NOTE_KINDS, SPAN_KINDS, STATUSES
from unspool.model.runs import Run
from unspool.model.scores import Score
from unspool.model.text import as_text
from unspool.settings import load_settings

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
    query: str | None = None,
) -> RunFilter:
    """A filter from what a person typed."""
    pairs = {key: as_text(value) for key, value in (meta or {}).items()}
    return RunFilter(
        one_of("status", status, STATUSES),
        group,
        name,
        text,
        pairs,
        parse_since(since),
        parse_query(query),
    )


def span_query(
    text: str,
    *,
    run: str | None = None,
    kind: str | None = None,
    status: str | None = None,
    since: Since = None,
    limit: int | None = None,
) -> Query:
    """A search from what a person typed."""
    return Query(
        text,
        run,
        one_of("kind", kind, (*SPAN_KINDS, *NOTE_KINDS, "run")),
        one_of("status", status, STATUSES),
        parse_since(since),
        checked_limit(limit),
    )


def run_order(sort: str | None, ascending: bool = False) -> Order:
    return Order(_key_or_one_of("sort", sort, SORTS) or "started", ascending)


def grouping(by: str | None) -> str | None:
    return _key_or_one_of("grouping", by, GROUPINGS)


def _key_or_one_of(what: str, value: str | None, choices: tuple[str, ...]) -> str | None:
    return label_key(str(value)) or one_of(what, value, (*choices, "meta.KEY", "score.NAME"))


def runs(
    query: str | None = None,
    *,
    sort: str | None = None,
    ascending: bool = False,
    status: str | None = None,
    group: str | None = None,
    name: str | None = None,
    meta: Mapping[str, Any] | None = None,
    since: Since = None,
    limit: int | None = None,
    dir: Dir = None,
) -> list[ListedRun]:
    """The recorded runs for which `query` holds. `unspool.load(run.id)` opens one.

    They come newest first, or the largest first by `sort`: duration, cost, tokens, name, status,
    `meta.KEY` or `score.NAME`.
    """
    where = run_filter(status, group, name, meta, since, query=query)
    return ask_runs(where, run_order(sort, ascending), limit, dir).found


def ask_runs(
    where: RunFilter, order: Order, limit: int | None, dir: Dir
) -> Answer[list[ListedRun]]:
    finder = _finder(dir)
    _with_warnings(answer := finder.runs(where, checked_limit(limit), 0, order))
    _warn_of_mistake(finder, where, answer.count)
    return answer


def problems(query: str | None = None, *, since: Since = None, dir: Dir = None) -> list[Problem]:
    """The failures and signals of the runs for which `query` holds, by cause, the largest first."""
    return ask_problems(run_filter(since=since, query=query), MOST_PROBLEMS, dir).problems


def ask_problems(where: RunFilter, limit: int, dir: Dir) -> Problems:
    finder = _finder(dir)
    found = _with_warnings(finder.problems(where, limit))
    _warn_of_mistake(finder, where, found.runs)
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
    query = span_query(text, kind=kind, status=status, since=since, limit=limit)
    if query.is_empty:
        raise UnspoolError("nothing to search for", hint="give some text, a kind or a status")
    if run is not None:
        from unspool.catalog.documents import search_run

        return search_run(load_run(run, dir), query)
    return _with_warnings(_finder(dir).search(query))


def stats(
    run: Any = None,
    *,
    by: str | None = None,
    where: str | None = None,
    since: Since = None,
    dir: Dir = None,
) -> Stats:
    """Latency, tokens, cost and errors of one run, or of those for which the query `where` holds.

    `by` is model, tool, agent, day, group, `meta.KEY` or `score.NAME`.
    """
    if run is None:
        finder, among = _finder(dir), run_filter(since=since, query=where)
        found = _with_warnings(finder.stats(among, grouping(by)))
        _warn_of_mistake(finder, among, found.runs)
        return found
    from unspool.catalog.stats import run_stats

    if since is not None or where:
        option = "where" if where else "since"
        raise UnspoolError(
            f"`{option}` selects among many runs", hint=f"leave out the run or `{option}`"
        )
    return run_stats(load_run(run, dir), grouping(by))


def ask_scores(name: str | None, limit: int | None, dir: Dir) -> list[Score]:
    return _with_warnings(_finder(dir).scores(name, limit))


def load_run(run: Any, dir: Dir) -> Run:
    from unspool.opening import open_run

    return open_run(run, dir=dir)


def _finder(dir: Dir) -> Finder:
    settings = load_settings(dir=dir)
    if dir is not None or not settings.server:
        return LocalCatalog(settings.store, progress.get())
    from unspool.catalog.remote import RemoteFinder
    from unspool.remote.server import Server

    return RemoteFinder(Server(settings.server, settings.token))


def refuse_on_server(doing: str, dir: Dir) -> None:
    """`ls` would show the server's runs, and `last` would then mean another one here."""
    if dir is None and (server := load_settings().server):
        raise UnspoolError(
            f"{doing} works only on a local store, and the runs are read from {server}",
            hint="add --dir .unspool, or unset UNSPOOL_SERVER",
        )


def _with_warnings(answer: Answer[Found]) -> Found:
    for problem in answer.problems:
        warnings.warn(problem, DamagedRunWarning, stacklevel=_level_of_caller())
    return answer.found


def _warn_of_mistake(finder: Finder, where: RunFilter, runs: int | None) -> None:
    """No error, as the run that a script waits for may be the first with such a key."""
    if not runs and where.terms and (mistake := finder.mistake(where)):
        warnings.warn(str(mistake), stacklevel=_level_of_caller())


def _level_of_caller() -> int:
    frames = enumerate(frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return (
        next(
            (n for n, f in frames if not f.f_globals.get("__name__", "").startswith("unspool.")), 0
        )
        + 1
    )
