"""The live stream. It only names what changed; the page then asks for what it lacks.

Every topic is announced on connecting, so a lost connection leaves no gap. One watcher serves all
who follow a topic.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from unspool.catalog.base import Catalog
from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.server.access import check_token
from unspool.server.viewed_runs import ViewedRun, ViewedRuns
from unspool.views.inspector.encoding import encode

RUN_LIST = "runs"
# Before a run's id. Its scores are not in its file, and change long after it has ended.
SCORES_OF = "scores:"
MOST_TOPICS = 500
_RUNNING_POLL_S = 0.02
_IDLE_POLL_S = 0.25
# A finished run can still be removed.
_FINISHED_POLL_S = 2.0
_SCORES_POLL_S = 0.5
_HEARTBEAT_S = 10


class _Listener:
    def __init__(self, topics: list[str]) -> None:
        self.due = dict.fromkeys(topics)
        self.woken = asyncio.Event()


class Hub:
    """All but `close` must be used from the server's event loop."""

    def __init__(self, catalog: Catalog, runs: ViewedRuns) -> None:
        self.closed = False
        self._catalog, self._runs = catalog, runs
        self._listeners: dict[str, set[_Listener]] = {}
        self._watchers: dict[str, asyncio.Task[None]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def close(self) -> None:
        """End every stream, so that the server can stop."""
        self.closed = True
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(lambda: [*map(self._announce, self._listeners)])

    @contextmanager
    def listening(self, topics: list[str]) -> Iterator[_Listener]:
        self._loop = asyncio.get_running_loop()
        listener = _Listener(topics)
        for topic in topics:
            self._listeners.setdefault(topic, set()).add(listener)
            if topic not in self._watchers:
                self._watchers[topic] = asyncio.create_task(self._watch(topic))
        try:
            yield listener
        finally:
            for topic in topics:
                self._listeners[topic].remove(listener)
                if not self._listeners[topic]:
                    del self._listeners[topic]
                    self._watchers.pop(topic).cancel()

    def _announce(self, topic: str) -> None:
        for listener in self._listeners.get(topic, ()):
            listener.due[topic] = None
            listener.woken.set()

    async def _watch(self, topic: str) -> None:
        if topic == RUN_LIST:
            await self._watch_list()
        elif topic.startswith(SCORES_OF):
            await self._watch_scores(topic)
        else:
            await self._watch_run(topic)

    async def _watch_scores(self, topic: str) -> None:
        def look() -> int | None:
            """A log only grows, so its length tells of every change."""
            with suppress(Exception):
                return len(self._catalog.score_log(topic.removeprefix(SCORES_OF)))
            return None

        seen = None
        while True:
            began = time.monotonic()
            if (length := await asyncio.to_thread(look)) != seen:
                seen = length
                self._announce(topic)
            # A chat follows many runs, so each takes only a little of a distant store's time.
            await asyncio.sleep(max(_SCORES_POLL_S, min(5.0, 100 * (time.monotonic() - began))))

    async def _watch_list(self) -> None:
        seen = None
        while True:
            try:
                mark = await asyncio.to_thread(self._catalog.wait, seen, 0.5)
            except Exception:
                mark = None
                await asyncio.sleep(1)
            if mark != seen:
                seen = mark
                self._announce(RUN_LIST)
                await asyncio.sleep(_IDLE_POLL_S / 2)

    async def _watch_run(self, reference: str) -> None:
        opened: ViewedRun | None = None
        seen = None

        def look() -> tuple[str | None, float]:
            """The run's cursor, or None if it cannot be read, and how long to rest."""
            nonlocal opened
            try:
                opened = opened or self._runs.get(reference)
                with opened.reading() as run:
                    if run.status == "running":
                        return opened.cursor, _RUNNING_POLL_S
                    may_grow = run.status == "interrupted" or run.info.get(Info.OPEN_ENDED)
                    return opened.cursor, _IDLE_POLL_S if may_grow else _FINISHED_POLL_S
            except Exception:
                opened = None
                return None, _IDLE_POLL_S

        while True:
            began = time.monotonic()
            cursor, rest_s = await asyncio.to_thread(look)
            if cursor != seen:
                seen = cursor
                self._announce(reference)
            # A large run or a distant store is asked less often: a third of the time at most.
            await asyncio.sleep(max(rest_s, min(2.0, 2 * (time.monotonic() - began))))


async def live(request: Request) -> Response:
    topics = list(dict.fromkeys(request.query_params.getlist("topic")))
    if not 0 < len(topics) <= MOST_TOPICS:
        raise UnspoolError(
            f"a stream follows 1 to {MOST_TOPICS} topics",
            hint=f"add `?topic={RUN_LIST}`, or a run's id as the topic",
        )
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(_events(request, topics), 200, headers, "text/event-stream")


async def _events(request: Request, topics: list[str]) -> AsyncIterator[bytes]:
    hub: Hub = request.app.state.hub
    checked = time.monotonic()
    with hub.listening(topics) as listener, suppress(UnspoolError):
        while not hub.closed:
            due, listener.due = listener.due, {}
            listener.woken.clear()
            yield b"".join(b"data: %s\n\n" % encode({"topic": one}) for one in due) or b":\n\n"
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT_S):
                    await listener.woken.wait()
            if time.monotonic() - checked >= _HEARTBEAT_S:
                checked = time.monotonic()
                await check_token(request)  # A revoked token ends its stream.
