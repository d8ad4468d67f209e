"""Turn recording on: `init()`, `run()`, and the integrations that wake with their frameworks."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from unspool.integrations.patching import when_imported
from unspool.integrations.versions import unsupported
from unspool.recorder import process, runs
from unspool.recorder.blocks import RunBlock
from unspool.recorder.faults import expect_faults, shielded
from unspool.recorder.listeners import add_listener
from unspool.recorder.settings import Settings, changed, unknown_variables

# Once the program has imported the key, `install()` of our module runs.
INTEGRATIONS = {
    "threading": "threads",
    "concurrent.futures.thread": "threads",
    "subprocess": "processes",
    "multiprocessing.process": "processes",
    "multiprocessing.pool": "processes",
    "concurrent.futures.process": "processes",
    "httpx": "http",
    "httpx2": "http",
    "openai._base_client": "http_sdks",
    "anthropic._base_client": "http_sdks",
    "agents": "openai_agents",
    "langchain_core": "langchain_handler",
    "langchain_core.caches": "langchain_caches",
    "langgraph.cache.base": "langchain_caches",
    "langgraph.pregel": "langgraph",
    "langgraph.graph._branch": "langgraph_routes",
    "langgraph.checkpoint.base": "langgraph_checkpoints",
    "langgraph.store.base": "langgraph_store",
    "pydantic_ai": "pydantic_ai",
    "mcp": "mcp_client",
    "google.genai": "gemini",
    "opentelemetry.sdk.trace": "otel",
    "litellm": "litellm",
    "aiohttp": "http_aiohttp",
    "tenacity": "back_off",
    "langgraph.types": "back_off",
    "langchain.agents.middleware.model_retry": "back_off",
    "langchain.agents.middleware.tool_retry": "back_off",
    "langchain.agents.factory": "langchain_agents",
}
# The packages whose versions a run keeps, by the name that they are imported under.
DISTRIBUTIONS = {
    "agents": "openai-agents",
    "anthropic": "anthropic",
    "google.genai": "google-genai",
    "langchain": "langchain",
    "langchain_core": "langchain-core",
    "langgraph.constants": "langgraph",  # The package itself has no code to watch.
    "litellm": "litellm",
    "mcp": "mcp",
    "openai": "openai",
    "pydantic_ai": "pydantic-ai-slim",
}
# Settings that start work in the background, and the function that does it for a run.
_SERVICES = {
    "export": "unspool.exchange.live:export_for",
    "push": "unspool.exchange.auto_push:push_for",
    "prune_older_than": "unspool.recorder.pruning:prune_for",
    "prune_max_size": "unspool.recorder.pruning:prune_for",
}


def init(
    *, console: bool | None = None, dir: str | os.PathLike[str] | None = None, **settings: Any
) -> None:
    """Record from here on, one run for each top-level call. Any setting may be given by name."""
    unknown_variables()
    here = process.inherited()
    chosen = changed(process.settings(), console=console, dir=dir, **settings)
    process.State.settings = chosen
    if here is not None:
        here.run.tighten(chosen)
    if not chosen.disable:
        process.State.each = process.State.each or {}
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
    _watch_imports()
    settings = settings or process.settings()
    if settings.console:
        show_console()
    for reference in settings.tools:
        import_module("unspool.integrations.named_tools").watch(reference)


@cache
def show_console() -> None:
    from unspool.recorder.console import console_listener

    add_listener(console_listener())


@cache
def _watch_imports() -> None:
    with shielded("starting up"):
        process.inherited()
        for module, distribution in DISTRIBUTIONS.items():
            when_imported(module, partial(_note_version, distribution))
        for module, ours in INTEGRATIONS.items():
            when_imported(module, partial(_install, ours))
        _install("outside")
        runs.on_open.append(start_services)


def _install(ours: str) -> None:
    import_module(f"unspool.integrations.{ours}").install()


def _note_version(distribution: str) -> None:
    from importlib import metadata

    try:
        found = {distribution: metadata.version(distribution)}
    except metadata.PackageNotFoundError:
        return
    for problem in unsupported(found):
        expect_faults(f"{problem}; its calls may be recorded in part, and cannot be replayed")
    process.State.versions = process.State.versions | found
    for open_run in runs.live_runs():
        open_run.add_info({"versions": found})


def start_services(open_run: runs.OpenRun) -> None:
    """These belong to the read side, so they are loaded only for those who set them."""
    if open_run.owner == os.getpid() and not sys.is_finalizing():
        chosen = open_run.settings
        for name in dict.fromkeys(v for key, v in _SERVICES.items() if getattr(chosen, key)):
            module, _, function = name.partition(":")
            service: Callable[[runs.OpenRun], None] = getattr(import_module(module), function)
            service(open_run)
