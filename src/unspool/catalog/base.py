"""Many runs behind one interface: a folder, an OpenSearch cluster or another unspool server."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from unspool.model.runs import Run, RunSummary

if TYPE_CHECKING:
    from unspool.catalog.stats import Stats
    from unspool.store.delivery import Piece, Portion, Receipt

GROUPINGS = ("model", "tool", "agent", "day", "group")


@dataclass(frozen=True)
class RunFilter:
    """Every field that is set must match.

    `name` is a part of the run's name, and `text` a part of its name, id, groups, meta or error,
    both in any letter case. `meta` values compare as text. `since` is in Unix seconds.
    """

    status: str | None = None
    group: str | None = None
    name: str | None = None
    text: str | None = None
    meta: dict[str, str] = field(default_factory=dict)
    since: float | None = None


@dataclass(frozen=True)
class Query:
    """A search. `run` is a whole id; `kind` is of a span or a note, and `status` is the span's."""

    text: str
    run: str | None = None
    kind: str | None = None
    status: str | None = None
    since: float | None = None
    limit: int | None = None


@dataclass
class ListedRun(RunSummary):
    """`first_error` is one line on where the run's trouble began, and `first_input` one of what
    the user said first. A replay's `replay_status` is faithful, forked or diverged.
    """

    first_error: str | None = None
    first_input: str | None = None
    replay_status: str | None = None

    def summary_json(self) -> dict[str, Any]:
        return super().summary_json() | {
            "first_error": self.first_error,
            "first_input": self.first_input,
            "replay_status": self.replay_status,
        }


@dataclass
class Hit:
    """A span or note that a search found; `dataclasses.asdict` gives its JSON.

    A note has its span's id, name and status. A hit on the run itself has the kind `run`.
    """

    run: str
    span: str | None
    kind: str
    name: str
    status: str
    snippet: str
    row: int | None = None
    run_name: str = ""


class RunFeed(Protocol):
    """One run, perhaps still growing."""

    def refresh(self) -> Run:
        """The run as it is now."""

    @property
    def changed(self) -> Collection[str]:
        """The ids of the spans that the last `refresh` changed."""


class Finder(Protocol):
    """Every answer is up to date. Methods block, and may be called from any thread."""

    @property
    def problems(self) -> list[str]:
        """One line for each damaged run that the last answer left out, or read only in part."""

    def runs(self, where: RunFilter, limit: int | None = None, offset: int = 0) -> list[ListedRun]:
        """Newest first."""

    def search(self, query: Query) -> list[Hit]:
        """Newest run first, and within a run in time order."""

    def stats(self, where: RunFilter, by: str | None = None) -> Stats:
        """`by` is one of `GROUPINGS`. For one run, use `catalog.stats.run_stats`."""


class Catalog(Finder, Protocol):
    """What a server stands on. An unknown run raises `RunNotFoundError`."""

    def resolve(self, reference: str) -> str:
        """The id for an id, a prefix, a trace id, `last` or `last~N`. Never for a file's path."""

    def follow(self, run_id: str) -> RunFeed:
        """Open a run: `follow(run_id).refresh()`."""

    def raw(self, run_id: str) -> bytes:
        """The run's file."""

    def portion(self, run_id: str, offset: int) -> Portion:
        """The run's file from `offset`, up to `PORTION_BYTES` of it."""

    def receive(self, pieces: list[Piece]) -> list[Receipt]:
        """Store what `push` sends. A piece that is `taken` outlasts a crash."""

    def check(self) -> None:
        """Raise `UnavailableError` unless the catalog can be used now."""

    def artifact(self, run_id: str, name: str) -> bytes:
        """The content of one of `Run.artifacts`."""

    def wait(self, seen: str | None, timeout_s: float) -> str:
        """A mark of the catalog's state, as soon as it differs from `seen` or the time is up."""
