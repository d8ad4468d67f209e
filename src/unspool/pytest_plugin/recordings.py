"""Where the recordings of tests and fixtures lie, and how one is begun."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pytest

_FOLDER = "recordings"
_MAX_NAME = 100


def folder_for(module: Path) -> Path:
    return module.parent / _FOLDER / module.stem


def recording_of(module: Path, name: str) -> Path:
    safe = re.sub(r"[^\w.\[\]-]", "_", name, flags=re.ASCII)[:_MAX_NAME]
    # Two names must not share a file, even where the file system ignores case.
    if safe != name or name.partition("[")[2] != name.partition("[")[2].lower():
        safe += f"-{zlib.crc32(name.encode()):08x}"
    return folder_for(module) / f"{safe}.jsonl"


def recording_to(path: Path, name: str) -> AbstractContextManager[Any]:
    from unspool.hooks.activate import activate
    from unspool.launch.block import whole_process_in
    from unspool.recorder.blocks import RunBlock
    from unspool.settings import load_settings

    # Pytest prints its own progress meanwhile, and a test has assertions instead.
    settings = load_settings(disable=False, output=False)
    activate(settings)
    return whole_process_in(RunBlock(name, settings, {}, apart=True, path=path))


def replay_of(path: Path, options: Mapping[str, Any], request: pytest.FixtureRequest) -> Any:
    """Pytest's temporary folders stay real: they are thrown away, and fixtures share them."""
    from unspool.launch.block import replay

    given = options.get("allow_writes", ())
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    if request.config.pluginmanager.has_plugin("tmpdir"):
        paths.append(request.config._tmp_path_factory.getbasetemp())  # type: ignore[attr-defined]
    return replay(path, **{**options, "allow_writes": paths})
