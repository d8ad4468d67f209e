"""Look in a program's folder for the functions that a hint should name."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

_MAX_FOLDERS = 200
_MAX_FILES = 500
_NOT_THE_PROGRAMS = {"node_modules", "site-packages", "__pycache__", "venv", "build", "dist"}


def find_functions(folder: Any, names: set[str], script: str | None) -> dict[str, str]:
    """For each name that is defined there, the nearest definition, as `--tool` takes it."""
    found: dict[str, str] = {}
    if not names or not isinstance(folder, str):
        return found
    for root, path in islice(_nearest_first(Path(folder), script), _MAX_FILES):
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            source = path.read_bytes() if path.is_file() else b""
            if any(f"def {name}".encode() in source for name in names - found.keys()):
                module = ".".join(path.relative_to(root).with_suffix("").parts)
                for name, qualified in _functions(ast.parse(source).body, ""):
                    if name in names:
                        found.setdefault(name, f"{module.removesuffix('.__init__')}:{qualified}")
    return found


def _nearest_first(cwd: Path, script: str | None) -> Iterator[tuple[Path, Path]]:
    """Each source file, after the folder from which Python would import it."""
    roots = [cwd]
    if script:
        path = cwd / script
        yield path.parent, path
        roots.insert(0, path.parent)
    for root in dict.fromkeys(roots):
        yield from ((root, path) for path in _sources(root))


def _sources(folder: Path) -> Iterator[Path]:
    for above, folders, files in islice(os.walk(folder), _MAX_FOLDERS):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_THE_PROGRAMS)
        yield from (Path(above, name) for name in sorted(files) if name.endswith(".py"))


def _functions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, prefix + node.name
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{prefix}{node.name}.")
