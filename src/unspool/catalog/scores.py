"""`unspool.score` and `unspool.scores`, and the changes to a log that they share with a server."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from unspool.analysis.load import Follower
from unspool.catalog.api import Dir, ask_scores, load_run
from unspool.catalog.base import Catalog
from unspool.model.errors import RunNotFoundError, UnspoolError
from unspool.model.runs import Run
from unspool.model.scores import Score, Value, current
from unspool.model.text import one_line
from unspool.recorder.scores import cleaned, lines_to_set, local_author, new_id, removal_of
from unspool.remote import scores as remote
from unspool.remote.server import Server
from unspool.settings import Settings, load_settings
from unspool.store.locate import find_run, is_here
from unspool.store.reader import read_header
from unspool.store.scores import Edit, edit_log


class Scorable(NamedTuple):
    """A run whose log can be changed. It is opened only to find a span."""

    id: str
    open: Callable[[], Run]
    edit: Callable[[Edit], list[Score]]

    def span_id(self, reference: str | None) -> str | None:
        return None if reference is None else self.open().span(reference.lstrip("#")).id

    def put(self, draft: Score) -> Score:
        """`draft` has been `cleaned`, and names its span in any way. Gives the stored score."""
        wanted = replace(draft, run=self.id, span=self.span_id(draft.span))
        stored: dict[str, Score] = {}

        def edit(log: list[Score]) -> list[Score]:
            lines = lines_to_set(wanted, log)
            stored.update((line.id, line) for line in (*log, *lines))
            return lines

        self.edit(edit)
        if stored[wanted.id].author != wanted.author:
            raise UnspoolError(f"another score has the id {wanted.id}", hint="leave the id out")
        return stored[wanted.id]

    def remove(
        self, author: str | None, name: str | None, span: str | None, id: str | None = None
    ) -> list[Score]:
        """Remove the score with this id, or else those of this name and span. Gives them."""
        place, removed = (name, self.span_id(span)), list[Score]()

        def edit(log: list[Score]) -> list[Score]:
            named = [s for s in current(log) if (s.id == id if id else (s.name, s.span) == place)]
            removed[:] = [one for one in named if author in (None, one.author)]
            if named and not removed:
                raise UnspoolError(
                    f"that score is {one_line(named[0].author)}'s, not {author}'s",
                    hint="only its author can remove a score",
                )
            return [removal_of(one) for one in removed]

        self.edit(edit)
        if not removed:
            where = "that span" if span else f"run {self.id}"
            raise RunNotFoundError(
                f"{where} has no score `{one_line(id or name)}`",
                hint=f"see `unspool scores {self.id}`; a span's score needs its span",
            )
        return removed


def in_catalog(catalog: Catalog, reference: str) -> Scorable:
    id = catalog.resolve(reference)
    return Scorable(id, lambda: catalog.follow(id).refresh(), partial(catalog.edit_scores, id))


def score(
    run: Any,
    name: str,
    value: Value = None,
    *,
    span: Any = None,
    comment: str | None = None,
    author: str | None = None,
    dir: Dir = None,
) -> Score:
    """Put a score on a run, or on one span of it: a number, a boolean, a text, or a bare comment.

    It takes the place of the same author's score of that name. The author is the user's login
    name unless given; on a team's server it is always the token's name.
    """
    settings, who = load_settings(dir=dir), author or local_author()
    now = round(time.time(), 3)
    draft = cleaned(Score(new_id(), "", _span(span), name, value, comment, who, now), settings)
    home = _home(reference := _reference(run), settings, dir)
    if isinstance(home, Server):
        return remote.put(home, replace(draft, run=reference))
    return home.put(draft)


def remove_scores(
    run: Any, name: str, *, span: Any = None, author: str | None = None, dir: Dir = None
) -> list[Score]:
    """Remove the author's scores of that name, from the run or from one span."""
    home, who = _home(reference := _reference(run), load_settings(dir=dir), dir), author
    if isinstance(home, Server):
        return remote.remove(home, reference, name, _span(span), who or local_author())
    return home.remove(who or local_author(), name.strip(), _span(span))


def scores(run: Any = None, *, name: str | None = None, dir: Dir = None) -> list[Score]:
    """The current scores of a run and its spans, oldest first. Without a run, those of all runs."""
    if run is None:
        return ask_scores(name, None, dir)
    found = load_run(run if isinstance(run, Run) else _reference(run), dir).scores
    return [one for one in found if name in (None, one.name)]


def _reference(run: Any) -> str:
    path = run.path if isinstance(run, Run) else None
    # A run that was opened by its path, such as an archived one, has its scores beside it.
    reference = path if path and path.parent.name != "fetched" else getattr(run, "id", run)
    if not isinstance(reference, str | os.PathLike):
        raise UnspoolError(
            f"`{one_line(repr(run))}` names no run",
            hint="give its id; inside a run, that is `unspool.current_run().id`",
        )
    return os.fspath(reference)


def _span(span: Any) -> str | None:
    return None if span is None else str(getattr(span, "id", span))


def _home(reference: str, settings: Settings, dir: Dir) -> Scorable | Server:
    """Where the run is read from. A service that only pushes may be asked about another's run."""
    if settings.server and dir is None and not is_here(reference, settings.store):
        return Server(settings.server, settings.token)
    try:
        path = find_run(reference, settings.store)
    except RunNotFoundError:
        if not settings.push or dir is not None:
            raise
        return Server(settings.push, settings.push_token or settings.token)
    return Scorable(
        read_header(path).id or "", lambda: Follower(path).refresh(), partial(edit_log, path)
    )
