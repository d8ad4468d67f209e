"""A test module may make its client as it is imported, which takes a key."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

from unspool.pytest_plugin.recordings import folder_for

# The keys for which the tests' own code has got a placeholder.
_LOOKED_AT = pytest.StashKey[set[str]]()
_HAD_PLACEHOLDERS = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    config = collector.config
    with ExitStack() as stack:
        if isinstance(collector, pytest.Module) and not config.getoption("unspool_record"):
            for path in sorted(folder_for(collector.path).glob("*.jsonl"))[:1]:
                stack.enter_context(_placeholders(path, config.stash.setdefault(_LOOKED_AT, set())))
                collector.stash[_HAD_PLACEHOLDERS] = True
        return (yield)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """A live test that looks for a key, to skip itself without one, has found a placeholder."""
    if keys := config.stash.get(_LOOKED_AT, set()):
        reason = f"{', '.join(sorted(keys))} is not set, and only recorded tests can do without"
        for item in items:
            if not item.get_closest_marker("unspool") and _may_have_skipped(item):
                item.add_marker(pytest.mark.skip(reason=reason))


def _may_have_skipped(item: pytest.Item) -> bool:
    module = item.getparent(pytest.Module)
    if module is not None and _HAD_PLACEHOLDERS in module.stash:
        source = module.path.read_bytes()
        in_other_ways = any(
            word in source for word in (b"allow_module_level", b"skipUnless", b"skipIf")
        )
        return in_other_ways or item.get_closest_marker("skipif") is not None
    # Its mark may come from a helper, which such a module was the first to import.
    return any(
        "key" in str(mark.kwargs.get("reason")).lower() for mark in item.iter_markers("skipif")
    )


@contextmanager
def _placeholders(path: Path, looked_at: set[str]) -> Iterator[None]:
    from unspool.launch.block import environment_with
    from unspool.launch.environment import missing_variables
    from unspool.model.errors import UnspoolError
    from unspool.recorder.surroundings import PLACEHOLDER
    from unspool.store.reader import read_header
    from unspool.store.records import Records
    from unspool.values.objects import is_program_file

    try:
        info = Records().fields(read_header(path).data)
    except UnspoolError:
        info = {}
    original = type(os.environ).__getitem__

    def look_up(environment: Any, name: str) -> str:
        if (value := original(environment, name)) == PLACEHOLDER:
            frame = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
                frame = frame.f_back
            looked_at.update([name] * is_program_file(frame.f_code.co_filename))
        return value

    variables = missing_variables(info, [path.parent], reaches_out=False)
    with environment_with(variables), patch.object(type(os.environ), "__getitem__", look_up):
        yield
