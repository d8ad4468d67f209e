"""Where LangGraph is hooked. Its steps are recorded through LangChain's callbacks."""

from __future__ import annotations

from typing import Any

from unspool.adapter import Call, Read, Setup, Write, skips_waits
from unspool.integrations.langgraph import checkpoints, loop, routes, store


def _retry_at_once(policy: Any) -> None:
    def or_zero(field: Any) -> property:
        return property(lambda self: 0 if skips_waits() else field.__get__(self))

    for name in ("max_interval", "jitter"):
        setattr(policy, name, or_zero(vars(policy)[name]))


def _nodes(c: Call) -> list[str]:
    """Not the keys themselves, which are hashes of inputs that may hold fresh ids."""
    return [namespace[-1] for namespace, _ in c.keys]


HOOKS = [
    Setup("langgraph.types:RetryPolicy", _retry_at_once),
    Read("langgraph.cache.base:BaseCache.get,aget+", "node cache", _nodes),
    Write("langgraph.cache.base:BaseCache.set,aset,clear,aclear+"),
    *loop.HOOKS,
    *routes.HOOKS,
    *checkpoints.HOOKS,
    *store.HOOKS,
]
