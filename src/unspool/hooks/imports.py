"""Run code when the program has imported a module. Importing a framework up front costs seconds."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from unspool.recorder.faults import shielded

_waiting: dict[str, list[Callable[[], object]]] = {}
_asking: set[str] = set()


def when_imported(name: str, action: Callable[[], object]) -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _waiting.setdefault(name, []).append(action)
    if name in sys.modules:
        _imported(name)


def exists(name: str) -> bool:
    """Whether a module could be imported, found out without running it or its packages."""
    return name in sys.modules or _spec_of(name) is not None


def _spec_of(name: str) -> ModuleSpec | None:
    package, _, last = name.rpartition(".")
    if not package:
        return _ask_the_others(name, None, None)
    if package in sys.modules:
        folders = getattr(sys.modules[package], "__path__", None)
    else:
        folders = getattr(_spec_of(package), "submodule_search_locations", None)
    # By its last part: a namespace package would look for its parent among the loaded modules.
    return PathFinder.find_spec(last, list(folders)) if folders else None


def _imported(name: str) -> None:
    def act(action: Callable[[], object]) -> None:
        with shielded(f"attaching to {name}"):
            action()

    do_all([partial(act, action) for action in _waiting.pop(name, ())])


def do_all(actions: list[Callable[[], object]]) -> None:
    """One that stops a replay does not keep the others from being done."""
    with ExitStack() as stack:
        for action in reversed(actions):
            stack.callback(action)


def _ask_the_others(name: str, path: Any, target: Any) -> ModuleSpec | None:
    _asking.add(name)  # Another watcher of this kind asks us in turn.
    try:
        finders = (f for f in sys.meta_path if f is not _Finder and hasattr(f, "find_spec"))
        return next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
    finally:
        _asking.discard(name)


class _Finder:
    """Finds nothing itself: it asks the other finders, and watches what they load."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting or name in _asking:
            return None
        spec = _ask_the_others(name, path, target)
        if spec is not None and spec.loader is None:
            _imported(name)  # A namespace package, which has no code to wait for.
        elif spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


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
