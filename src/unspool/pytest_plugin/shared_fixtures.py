"""A fixture that marked tests share is set up before any of them, and so has its own recording."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from unspool.pytest_plugin.marked import failure_for
from unspool.pytest_plugin.recordings import recording_of, recording_to, replay_of

_SETTING_UP = pytest.StashKey[pytest.Item | None]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    item.config.stash[_SETTING_UP] = item if item.get_closest_marker("unspool") else None
    try:
        return (yield)
    finally:
        item.config.stash[_SETTING_UP] = None


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Generator[None, Any, Any]:
    item = request.config.stash.get(_SETTING_UP, None)
    if (
        item is None
        or fixturedef.scope == "function"
        or not (path := _path_of(fixturedef, request))
    ):
        return (yield)

    from unspool.model.errors import ReplayMismatchError

    options = dict(next(item.iter_markers("unspool")).kwargs)
    options.pop("run", None)
    try:
        if request.config.getoption("unspool_record"):
            block: Any = _recorded(path, fixturedef.argname)
        elif path.is_file():
            block = replay_of(path, options, request)
        else:
            block = _with_no_calls(fixturedef.argname)
        with block:
            return (yield)
    except ReplayMismatchError as error:
        raise failure_for(item, error) from None


def _path_of(fixturedef: Any, request: Any) -> Path | None:
    """None for a plugin's fixture, and for one that is set up inside another's run."""
    import inspect

    from unspool.recorder.current import current
    from unspool.values.objects import is_program_file

    code = getattr(inspect.unwrap(fixturedef.func), "__code__", None)
    if code is None or not is_program_file(code.co_filename) or current() is not None:
        return None
    name = f"fixture.{fixturedef.argname}"
    name += f"[{request.param_index}]" if hasattr(request, "param") else ""
    if fixturedef.scope in ("module", "class"):
        inside = request.node.nodeid.partition("::")[2].replace("::", ".")
        return recording_of(request.node.path, f"{inside}.{name}".lstrip("."))
    return recording_of(Path(code.co_filename), name)


@contextmanager
def _recorded(path: Path, name: str) -> Iterator[None]:
    """It is kept only if it calls a model or a tool."""
    from unspool.analysis.load import Follower

    with tempfile.TemporaryDirectory() as folder:
        with recording_to(draft := Path(folder, path.name), name):
            yield
        if any(span.kind in ("model", "tool") for span in Follower(draft).refresh().spans):
            os.makedirs(path.parent, exist_ok=True)
            shutil.move(draft, path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def _with_no_calls(name: str) -> Iterator[None]:
    """Whatever else it does, such as to start a database, is left to it."""
    from unspool.calls.outside import Active
    from unspool.model.mismatch import Mismatch

    with tempfile.TemporaryDirectory() as folder, recording_to(Path(folder, "run.jsonl"), name):
        where = f"the fixture {name} calls a model or a tool, and has no recording"
        Active.refusal = Mismatch("extra", where)
        try:
            yield
        finally:
            Active.refusal = None
