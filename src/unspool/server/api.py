"""The routes that read. docs/inspector.md describes each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from unspool.catalog.api import run_filter
from unspool.catalog.base import GROUPINGS, Catalog, ListedRun, Query, RunFilter
from unspool.catalog.filters import one_of, parse_since
from unspool.model.errors import RunNotFoundError, UnspoolError
from unspool.model.events import NOTE_KINDS, SPAN_KINDS, STATUSES
from unspool.model.runs import Run, Span
from unspool.server.open_runs import OpenRun, OpenRuns
from unspool.server.replies import Refusal, json_reply
from unspool.views.pages.chat import turns
from unspool.views.pages.outline import outline, preview_of

DEFAULT_LIMIT = 100
MOST_IDS = 200
# A longer run gets the previews of its other rows as they come on screen.
_FIRST_PREVIEWS = 200


def _catalog(request: Request) -> Catalog:
    catalog: Catalog = request.app.state.catalog
    return catalog


def _opened(request: Request, reference: str) -> OpenRun:
    runs: OpenRuns = request.app.state.runs
    return runs.get(reference)


def _text(request: Request, name: str) -> str | None:
    return request.query_params.get(name) or None


def _required(request: Request, name: str) -> str:
    if (text := _text(request, name)) is None:
        raise UnspoolError(f"the parameter `{name}` is missing", hint=f"add `?{name}=...`")
    return text


def _number(request: Request, name: str, default: int) -> int:
    text = _text(request, name) or str(default)
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise UnspoolError(f"`{name}` is not a whole number", hint="give 0 to 999999999")
    return int(text)


def _ids(request: Request, name: str) -> list[str]:
    ids = _required(request, name).split(",")
    if len(ids) > MOST_IDS:
        raise UnspoolError(f"`{name}` has more than {MOST_IDS} ids", hint="ask in several requests")
    return ids


def _filter(request: Request) -> RunFilter:
    pairs = (pair.partition("=") for pair in request.query_params.getlist("meta"))
    status, group, name, since, text = (
        _text(request, name) for name in ("status", "group", "name", "since", "q")
    )
    return run_filter(status, group, name, {key: value for key, _, value in pairs}, since, text)


def _span(request: Request, run: Run) -> Span | None:
    reference = _text(request, "span")
    try:
        return None if reference is None else run.span(reference)
    except UnspoolError as error:
        raise Refusal(404, error.message) from None


def _download(content: bytes, name: str) -> Response:
    """Never shown by the browser, so that no recorded page runs with the inspector's origin."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return Response(content, 200, {"Content-Disposition": disposition}, "application/octet-stream")


def list_runs(request: Request) -> Response:
    catalog = _catalog(request)
    limit, offset = _number(request, "limit", DEFAULT_LIMIT), _number(request, "offset", 0)
    found = [run.summary_json() for run in catalog.runs(_filter(request), limit, offset)]
    return json_reply({"runs": found, "problems": catalog.problems})


def search(request: Request) -> Response:
    catalog, run = _catalog(request), _text(request, "run")
    query = Query(
        _text(request, "q") or "",
        run and catalog.resolve(run),
        one_of("kind", _text(request, "kind"), (*SPAN_KINDS, *NOTE_KINDS, "run")),
        one_of("status", _text(request, "status"), STATUSES),
        parse_since(_text(request, "since")),
        _number(request, "limit", DEFAULT_LIMIT),
    )
    wanted = query.text.strip() or query.kind or query.status
    return json_reply(catalog.search(query) if wanted else [])


def stats(request: Request) -> Response:
    by = one_of("grouping", _text(request, "by"), GROUPINGS)
    return json_reply(_catalog(request).stats(_filter(request), by))


def first_signals(request: Request) -> Response:
    from unspool.analysis.signals import find_signals

    catalog, found = _catalog(request), {}
    for run_id in _ids(request, "runs"):
        with suppress(UnspoolError, FileNotFoundError):  # The list says what is wrong with it.
            signals = find_signals(catalog.follow(run_id).refresh())
            found[run_id] = signals[0].message if signals else None
    return json_reply(found)


def chat(request: Request) -> Response:
    group, limit = _required(request, "group"), _number(request, "limit", DEFAULT_LIMIT)
    listed, replays = _recordings(_catalog(request), group, limit + 1)
    found: list[dict[str, Any]] = []
    for summary in listed:
        if len(found) > limit:
            break
        with suppress(RunNotFoundError), _opened(request, summary.id).reading() as run:
            found += turns(run, group)
    found.sort(key=lambda turn: turn["started"])
    more = max(len(found), len(listed)) > limit
    latest = found[max(0, len(found) - limit) :]
    return json_reply({"turns": latest, "more": more, "replays": replays})


def _recordings(catalog: Catalog, group: str, wanted: int) -> tuple[list[ListedRun], int]:
    """A group's newest runs, and the number of replays among them: in those, nobody spoke."""
    size = wanted
    while True:
        page = catalog.runs(RunFilter(group=group), size)
        recorded = [run for run in page if not run.replay_of]
        if len(recorded) >= wanted or len(page) < size:
            return recorded[:wanted], len(page) - len(recorded)
        size *= 4


def compare(request: Request) -> Response:
    from unspool.views.pages.comparison import comparison

    # Opened anew: holding two shared runs at once could deadlock.
    catalog = _catalog(request)
    a, b = (catalog.follow(catalog.resolve(_required(request, side))).refresh() for side in "ab")
    return json_reply(comparison(a, b))


def raw(request: Request) -> Response:
    catalog = _catalog(request)
    run_id = catalog.resolve(request.path_params["run"])
    return _download(catalog.raw(run_id), f"{run_id}.jsonl")


def artifact(request: Request) -> Response:
    catalog, name = _catalog(request), request.path_params["name"]
    content = catalog.artifact(catalog.resolve(request.path_params["run"]), name)
    return _download(content, PurePosixPath(name).name)


def _outline(request: Request, opened: OpenRun) -> Any:
    changed = opened.changed_since(_text(request, "after"))
    return outline(opened.run, opened.cursor, changed, _FIRST_PREVIEWS if changed is None else None)


def _previews(request: Request, opened: OpenRun) -> Any:
    spans = opened.run.by_id
    return {id: preview_of(spans[id]) for id in _ids(request, "spans") if id in spans}


def _detail(request: Request, opened: OpenRun) -> Any:
    return opened.details.of(_span(request, opened.run))


def _events(request: Request, opened: OpenRun) -> Any:
    return opened.details.events(_span(request, opened.run))


def _snapshot(request: Request, opened: OpenRun) -> Any:
    if (number := request.path_params["number"]) >= opened.details.snapshot_count:
        raise Refusal(404, f"run {opened.run.short_id} has no snapshot {number}")
    return opened.details.snapshot(number)


def _graph(request: Request, opened: OpenRun) -> Any:
    from unspool.analysis.graphs import run_graph

    return run_graph(opened.run)


def _explain(request: Request, opened: OpenRun) -> Any:
    from unspool.analysis.explain import explain

    return explain(opened.run, _text(request, "expect_tool"))


def _html(request: Request, opened: OpenRun) -> Any:
    from unspool.views.html import render_html

    return _download(render_html(opened.run).encode(), f"run-{opened.run.short_id}.html")


def _of_run(path: str, answer: Callable[[Request, OpenRun], Any]) -> Route:
    def endpoint(request: Request) -> Response:
        opened = _opened(request, request.path_params["run"])
        with opened.reading():
            found = answer(request, opened)
            return found if isinstance(found, Response) else json_reply(found)

    return Route(f"/api/runs/{{run}}{path}", endpoint)


ROUTES = [
    Route("/api/runs", list_runs),
    Route("/api/search", search),
    Route("/api/stats", stats),
    Route("/api/signals", first_signals),
    Route("/api/chat", chat),
    Route("/api/diff", compare),
    Route("/api/runs/{run}/raw", raw),
    Route("/api/runs/{run}/artifacts/{name:path}", artifact),
    _of_run("", _outline),
    _of_run("/previews", _previews),
    _of_run("/detail", _detail),
    _of_run("/events", _events),
    _of_run("/snapshots/{number:int}", _snapshot),
    _of_run("/graph", _graph),
    _of_run("/explain", _explain),
    _of_run("/html", _html),
]
