"""Index again, in place, the runs that a server of an earlier release took in."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from unspool.catalog.background import Background
from unspool.catalog.base import Answer, Indexing
from unspool.catalog.cluster.connection import Connection, Json
from unspool.catalog.cluster.schema import REVISION
from unspool.catalog.cluster.writing import Change, Writer, if_stored
from unspool.model.errors import UnavailableError
from unspool.model.text import plural

_AT_ONCE = 100
_PATIENCE_S = {True: 1.0, False: 20.0}


class Upgrade:
    """Until it is done, such runs are listed and searched, but lack their labels."""

    def __init__(self, connection: Connection, writer: Writer) -> None:
        self._connection, self._writer = connection, writer
        self.background = Background(self._work)
        self._refused: dict[str, str] = {}

    def wait(self, *, partial: bool) -> Answer[None]:
        """Start it if need be, and wait a while. The answer says what is still missing."""
        if self._count():
            self.background.start()
            self.background.wait(_PATIENCE_S[partial])
        notes = [
            f"run {id} cannot be indexed again: {why}" for id, why in self._refused.copy().items()
        ]
        if not (left := self._count()):
            return Answer(None, notes)
        if not partial:
            notes.append(
                f"the upgrade has not reached {plural(left, 'run')} yet; they may be missing"
            )
        return Answer(None, notes, indexing=self.background.progress or Indexing(0, left))

    def _outdated(self) -> Json:
        done = [{"range": {"revision": {"gte": REVISION}}}, {"ids": {"values": [*self._refused]}}]
        return {"bool": {"must_not": done}}

    def _count(self) -> int:
        self._connection.refresh(self._connection.runs)
        return self._connection.count(self._connection.runs, self._outdated())

    def _work(self) -> None:
        with suppress(UnavailableError):  # The next question starts it again.
            total, order = self._count(), [{"started": "desc"}, {"id": "asc"}]
            body = {"query": self._outdated(), "sort": order, "_source": False}
            pages = self._connection.hits(self._connection.runs, body, None)
            ids = self.background.counting((hit["_id"] for page in pages for hit in page), total)
            while batch := list(islice(ids, _AT_ONCE)):
                outcomes = self._writer.update(dict.fromkeys(batch, if_stored(Change())))
                self._refused |= {id: one.refused for id, one in outcomes.items() if one.refused}
