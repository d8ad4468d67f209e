"""The caches of LangChain and LangGraph. One that a recording filled would answer its replay."""

from __future__ import annotations

import sys
from typing import Any

from unspool.integrations.storage import skipped_write, taped_read
from unspool.integrations.subclasses import wrap_implementations

_wrapped: set[type] = set()


def install() -> None:
    _wrap("langchain_core.caches", "lookup", "update", taped_read("model cache", _prompt))
    _wrap("langgraph.cache.base", "get", "set", taped_read("node cache", _nodes))


def _wrap(module: str, read: str, write: str, taped: Any) -> None:
    base = getattr(sys.modules.get(module), "BaseCache", None)
    if base is not None and base not in _wrapped:
        _wrapped.add(base)
        methods = {read: taped, write: skipped_write, "clear": skipped_write}
        both = {prefix + name: wrapper for name, wrapper in methods.items() for prefix in ("", "a")}
        wrap_implementations(base, both)


def _prompt(cache: Any, prompt: str, *_: Any, **__: Any) -> str:
    return prompt


def _nodes(cache: Any, keys: Any) -> list[str]:
    """Not the keys themselves, which are hashes of inputs that may hold fresh ids."""
    return [namespace[-1] for namespace, _ in keys]
