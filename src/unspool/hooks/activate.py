"""Turn recording on: `init()`, `run()`, and the integrations that wake with their frameworks."""

from __future__ import annotations

import atexit
import os
import sys
from functools import cache, partial
from typing import Any

from unspool.calls import files
from unspool.calls.outside import start_replay
from unspool.calls.taping import around_tools
from unspool.hooks import engine, registry
from unspool.hooks.imports import do_all
from unspool.hooks.stdlib import made_ids, stdin, stdout
from unspool.model.errors import UnspoolError
from unspool.recorder import process, runs
from unspool.recorder.blocks import RunBlock
from unspool.recorder.faults import shielded
from unspool.recorder.listeners import add_listener
from unspool.settings import Settings, changed, unknown_variables


def init(
    *,
    console: bool | None = None,
    dir: str | os.PathLike[str] | None = None,
    each: str | None = None,
    **settings: Any,
) -> None:
    """Record from here on, one run for each top-level call. Any setting may be given by name.

    With `each="request"`, a service makes one run of each web request or Celery task.
    """
    if each not in (None, "call", "request"):
        raise UnspoolError(
            f"`each` cannot be {each!r}", hint='write each="request" or leave it out'
        )
    unknown_variables()
    here = process.inherited()
    chosen = changed(process.settings(), console=console, dir=dir, **settings)
    process.State.settings = chosen
    if here is not None:
        here.run.tighten(chosen)
    if not chosen.disable:
        process.State.each = process.State.each or {}
        process.State.each_request |= each == "request"
        activate(chosen)


def run(
    name: str = "run",
    *,
    group: str | None = None,
    meta: dict[str, Any] | None = None,
    dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> RunBlock:
    """Make one run of whatever happens inside the block, which gives its `.id` and `.url`."""
    process.inherited()
    chosen = changed(process.settings(), dir=dir, **settings)
    if not chosen.disable:
        activate(chosen)
    return RunBlock(name, chosen, {"groups": [] if group is None else [str(group)], "meta": meta})


def activate(settings: Settings | None = None) -> None:
    """Wake the integrations. They record only inside a run, or after `init()`."""
    _begin()
    settings = settings or process.settings()
    _watch_libraries(settings.integrations)
    with shielded("watching the standard streams"):
        stdin.watch()
        if settings.output and settings.content:
            stdout.watch()
    if process.State.each_request:
        do_all([partial(engine.watch, service) for service in registry.SERVICES])
    if settings.console:
        show_console()
    for reference in settings.tools:
        from unspool.hooks import named_tools

        named_tools.watch(reference)


@cache
def show_console() -> None:
    from unspool.recorder.console import console_listener

    add_listener(console_listener())


@cache
def _begin() -> None:
    start_replay()
    with shielded("starting up"):
        root = process.inherited()
        for integration in registry.STANDARD:
            engine.watch(integration)
        if root is not None and root.run.watcher:
            for integration in (*registry.FILES, *registry.SEEDS):
                engine.watch(integration)
            made_ids.keep_in(root.run)
            watch_made_ids()
            around_tools.append(files.around_tool)
            atexit.register(files.look, root, at_exit=True)
        runs.on_open.append(start_services)


@cache
def watch_made_ids() -> None:
    for integration in registry.MADE_IDS:
        engine.watch(integration)


@cache
def _watch_libraries(setting: tuple[str, ...]) -> None:
    off = registry.turned_off(setting)
    do_all([partial(engine.watch, each) for each in registry.libraries() if each.name not in off])


def start_services(open_run: runs.OpenRun) -> None:
    """Each is loaded only for those who set it."""
    if open_run.owner != os.getpid() or sys.is_finalizing():
        return
    chosen = open_run.settings
    if chosen.export:
        from unspool.hooks.services.export import export_for

        export_for(open_run)
    if chosen.push:
        from unspool.hooks.services.push import push_for

        push_for(open_run)
    if chosen.prune_older_than or chosen.prune_max_size:
        from unspool.recorder.pruning import prune_for

        prune_for(open_run)
