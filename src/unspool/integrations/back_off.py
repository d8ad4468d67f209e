"""A replay makes a framework's retries without waiting between them. A fork waits as usual."""

from __future__ import annotations

import sys
from typing import Any

from unspool.integrations.patching import wrap
from unspool.playback.boundary import Active, replaying

MIDDLEWARE = ("langchain.agents.middleware.model_retry", "langchain.agents.middleware.tool_retry")


def install() -> None:
    if hasattr(module := sys.modules.get("tenacity"), "AsyncRetrying") and module:
        wrap(module.BaseRetrying, "_post_stop_check_actions", _tenacity)
    if policy := getattr(sys.modules.get("langgraph.types"), "RetryPolicy", None):
        for name in ("max_interval", "jitter"):
            if not isinstance(field := vars(policy)[name], property):
                setattr(policy, name, property(_or_zero(field.__get__)))
    for name in MIDDLEWARE:
        if hasattr(module := sys.modules.get(name), "calculate_delay"):
            wrap(module, "calculate_delay", _or_zero)


def _skipping() -> bool:
    return Active.player is not None and not Active.player.forked and replaying()


def _or_zero(original: Any) -> Any:
    return lambda *args, **kwargs: 0 if _skipping() else original(*args, **kwargs)


def _tenacity(original: Any) -> Any:
    def before_sleeping(retrying: Any, retry_state: Any) -> Any:
        # Where the clock ends the attempts, their number depends on the waiting.
        if _skipping() and type(retrying.stop).__name__ == "stop_after_attempt":
            retry_state.upcoming_sleep = 0.0
        return original(retrying, retry_state)

    return before_sleeping
