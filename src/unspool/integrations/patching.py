"""Wrap a method once, and run code when the program has imported a module."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import update_wrapper
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from unspool.recorder.faults import shielded

_MARK = "__unspool_wrapped__"
_waiting: dict[str, list[Callable[[], object]]] = {}


def wrap(owner: Any, name: str, make_wrapper: Callable[[Any], Any]) -> None:
    """Replace `owner.name` by `make_wrapper(original)`. Doing it twice changes nothing."""
    stored = vars(owner).get(name)
    binder = type(stored) if isinstance(stored, classmethod | staticmethod) else None
    original = stored.__func__ if binder else getattr(owner, name)
    identity = getattr(make_wrapper, "__code__", make_wrapper)
    marks = getattr(original, _MARK, ())
    if identity not in marks:
        wrapper = update_wrapper(make_wrapper(original), original)
        setattr(wrapper, _MARK, (*marks, identity))
        setattr(owner, name, binder(wrapper) if binder else wrapper)


def when_imported(name: str, action: Callable[[], object]) -> None:
    """Importing a framework up front would cost seconds, so this waits for the program to do it."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _waiting.setdefault(name, []).append(action)
    if name in sys.modules:
        _imported(name)


def _imported(name: str) -> None:
    for action in _waiting.pop(name, ()):
        with shielded(f"attaching to {name}, which may be a version that is not supported"):
            action()


class _Finder:
    """Finds nothing itself: it asks the other finders, and watches what they load."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting or name in _asking:
            return None
        _asking.add(name)  # Another watcher of this kind asks us in turn.
        try:
            finders = (f for f in sys.meta_path if f is not cls and hasattr(f, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            _asking.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


_asking: set[str] = set()


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        if spec is not None and spec.loader is self:  # type: ignore[comparison-overlap]
            spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _imported(module.__name__)
