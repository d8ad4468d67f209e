"""`@pytest.mark.unspool`: record a test's model and tool calls once, and replay them from then on.

Pytest loads this for every suite, so the rest of unspool is imported only for a marked test.
"""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

_FOLDER = "recordings"
_MAX_NAME = 100
_OPEN = pytest.StashKey[ExitStack]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("unspool").addoption(
        "--unspool-record",
        action="store_true",
        help="run tests marked `unspool` live, and keep the recordings of those that pass",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "unspool(run=None, live_tools=False, allow_hosts=()): replay the test's recording, "
        "or the given run file",
    )


def pytest_itemcollected(item: pytest.Item) -> None:
    if isinstance(item, pytest.Function) and item.get_closest_marker("unspool"):
        # After the fixtures that tests share, and before the test's own.
        scopes = item._fixtureinfo.name2fixturedefs
        names = [name for name in item.fixturenames if name != "unspool_run"]
        shared = sum(name in scopes and scopes[name][-1].scope != "function" for name in names)
        item.fixturenames = [*names[:shared], "unspool_run", *names[shared:]]


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    """A module may make its client as it is imported, which takes a key."""
    with ExitStack() as stack:
        if isinstance(collector, pytest.Module) and not collector.config.getoption(
            "unspool_record"
        ):
            for path in sorted(_folder_for(collector.path).glob("*.jsonl"))[:1]:
                stack.enter_context(_placeholders(path))
        return (yield)


def _placeholders(path: Path) -> Any:
    from unspool.launching.block import environment_with
    from unspool.launching.replaying import missing_variables, not_in_dotenv
    from unspool.model.errors import UnspoolError
    from unspool.store.reader import read_header
    from unspool.store.records import Records

    try:
        info = Records().fields(read_header(path).data)
    except UnspoolError:
        info = {}
    return environment_with(not_in_dotenv(missing_variables(info, True), path.parent))


def _folder_for(module: Path) -> Path:
    return module.parent / _FOLDER / module.stem


def _recording_of(item: pytest.Item) -> Path:
    name = item.nodeid.partition("::")[2].replace("::", ".")
    safe = re.sub(r"[^\w.\[\]-]", "_", name, flags=re.ASCII)[:_MAX_NAME]
    # Two names must not share a file, even where the file system ignores case.
    if safe != name or name.partition("[")[2] != name.partition("[")[2].lower():
        safe += f"-{zlib.crc32(name.encode()):08x}"
    return _folder_for(item.path) / f"{safe}.jsonl"


class _RunSoFar:
    """The `Run`, read anew on each use, since the test is still adding to it."""

    def __init__(self, path: Path) -> None:
        from unspool.analysis.load import Follower

        self._follower = Follower(path)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._follower.refresh(), name)

    def __fspath__(self) -> str:
        return str(self._follower.path)

    def __repr__(self) -> str:
        return repr(self._follower.refresh())


@pytest.fixture
def unspool_run(request: pytest.FixtureRequest) -> Iterator[Any]:
    """The test's own run as it stands, for assertions on its spans and totals."""
    from unspool.model.errors import UnspoolError
    from unspool.recorder.blocks import current_run

    item, stack, problem = request.node, ExitStack(), None
    if (mark := item.get_closest_marker("unspool")) is None:
        pytest.fail("the unspool_run fixture needs @pytest.mark.unspool", pytrace=False)
    options = dict(mark.kwargs)
    given = mark.args[0] if mark.args else options.pop("run", None)
    path = item.path.parent / given if given else _recording_of(item)
    try:
        if request.config.getoption("unspool_record") and not given:
            _record(stack, item.name, path)
        else:
            _replay(stack, path, options)
    except UnspoolError as error:
        problem = str(error)
    item.stash[_OPEN] = stack
    if problem:
        # The test's other fixtures might make live calls.
        del item.fixturenames[item.fixturenames.index("unspool_run") + 1 :]
        item.runtest = lambda: pytest.fail(problem, pytrace=False)
    run = current_run()
    yield _RunSoFar(run.path) if run and not problem else None
    # Still open only if another fixture failed, so that the test never ran.
    never_ran = RuntimeError("the test did not run")
    stack.__exit__(RuntimeError, never_ran, None)


def _record(stack: ExitStack, name: str, path: Path) -> None:
    from unspool.integrations.activate import activate
    from unspool.launching.block import whole_process_in
    from unspool.recorder.blocks import RunBlock
    from unspool.recorder.settings import load_settings

    draft = path.with_suffix(".draft")

    def keep_if_passed(kind: type | None, *_: object) -> None:
        os.replace(draft, path) if kind is None else draft.unlink(missing_ok=True)

    settings = load_settings(disable=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    activate(settings)
    stack.push(keep_if_passed)
    stack.enter_context(whole_process_in(RunBlock(name, settings, {}, apart=True, path=draft)))


def _replay(stack: ExitStack, path: Path, options: dict[str, Any]) -> None:
    from unspool.launching.block import replay
    from unspool.model.errors import UnspoolError

    if not path.is_file():
        raise UnspoolError(
            f"this test has no recording at {os.path.relpath(path)}",
            hint="run it once with `pytest --unspool-record`, which makes live calls",
        )
    stack.enter_context(replay(path, **options))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """The replay ends with the test's body, so that a mismatch is the test's own failure."""
    if _OPEN not in item.stash:
        return (yield)
    from unspool.model.errors import ReplayMismatchError

    try:
        with item.stash[_OPEN]:
            return (yield)
    except ReplayMismatchError as error:
        words = str(error).rpartition("\ntry: ")
        mark = item.get_closest_marker("unspool")
        if words[0].startswith("blocked") or words[2].startswith("unspool explain"):
            fix = words[2]
        elif mark and (mark.args or "run" in mark.kwargs):
            fix = "if the change is meant, record the program again and replace this test's file"
        else:
            fix = "if the change is meant, run `pytest --unspool-record`"
    pytest.fail(f"ReplayMismatchError: {words[0] or words[2]}\ntry: {fix}", pytrace=False)
