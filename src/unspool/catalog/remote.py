"""Lists, searches and statistics from an unspool server, through its HTTP API."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

import msgspec

from unspool.catalog.base import Hit, ListedRun, Query, RunFilter
from unspool.catalog.matching import storable
from unspool.catalog.stats import Stats
from unspool.store.remote import Server

_PAGE = 10_000
_ALL = 999_999_999


class _Page(msgspec.Struct):
    runs: list[dict[str, Any]]
    problems: list[str] = []


class RemoteFinder:
    """See `Finder`."""

    def __init__(self, server: Server) -> None:
        self.problems: list[str] = []
        self._server = server

    def runs(self, where: RunFilter, limit: int | None = None, offset: int = 0) -> list[ListedRun]:
        found: dict[str, ListedRun] = {}  # A run that arrives meanwhile moves the pages.
        while wanted := min(_PAGE, (_ALL if limit is None else limit) - len(found)):
            place = {"limit": wanted, "offset": offset}
            page = self._server.ask("/api/runs", _parameters(where) | place, _Page)
            self.problems, offset = page.problems, offset + wanted
            for run in page.runs:
                started = datetime.fromisoformat(run["started"]).timestamp()
                found[run["id"]] = msgspec.convert(run | {"started": started}, ListedRun)
            if len(page.runs) < wanted:
                break
        return list(found.values())

    def search(self, query: Query) -> list[Hit]:
        given = {
            "q": storable(query.text),
            "run": query.run,
            "kind": query.kind,
            "status": query.status,
        }
        limit = _ALL if query.limit is None else min(query.limit, _ALL)
        given |= {"since": _moment(query.since), "limit": str(limit)}
        return self._server.ask("/api/search", given, list[Hit])

    def stats(self, where: RunFilter, by: str | None = None) -> Stats:
        return self._server.ask("/api/stats", _parameters(where) | {"by": by}, Stats)


def _parameters(where: RunFilter) -> dict[str, Any]:
    given = {"status": where.status, "group": where.group, "name": where.name, "q": where.text}
    return given | {"meta": [*map("=".join, where.meta.items())], "since": _moment(where.since)}


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(max(0, seconds), UTC).isoformat()
