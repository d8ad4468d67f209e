"""`--tool MOD:FUNC`: make a function a tool with no change to its file.

A script never finishes importing, and a module may hand its function on at once. So the top level
of the file is traced, line by line, until the function has been defined.
"""

from __future__ import annotations

import atexit
import os
import sys
from functools import cache
from types import CodeType, FrameType
from typing import Any

from unspool.calls.tool import IS_TOOL, tool
from unspool.hooks.imports import when_imported
from unspool.recorder.faults import shielded, warn_once
from unspool.values.importing import split_reference

_watched: list[_NamedTool] = []


@cache
def watch(reference: str) -> None:
    named = _NamedTool(reference)
    main = sys.modules["__main__"]
    if named.module == "__main__" or named.is_file(getattr(main, "__file__", None) or ""):
        named.wrap_in(vars(main))
    if not _watched:
        sys.addaudithook(_audit)
    _watched.append(named)
    when_imported(named.module, lambda: named.wrap_in(vars(sys.modules[named.module])))
    atexit.register(named.warn_if_missing)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    is_code = event == "exec" and isinstance(code := arguments[0], CodeType)
    if is_code and (due := [named for named in _watched if named.is_in(code)]):
        _trace(code, due)


def _trace(code: CodeType, due: list[_NamedTool]) -> None:
    """A frame has only one tracer, so this one serves all the tools of its file."""
    earlier = sys.gettrace()

    def on_call(frame: FrameType, event: Any, argument: Any) -> Any:
        if frame.f_code is code:
            return on_line
        return earlier(frame, event, argument) if earlier else None

    def on_line(frame: FrameType, event: str, argument: Any) -> Any:
        with shielded(f"making {due[0].reference} a tool"):
            due[:] = [named for named in due if not named.wrap_in(frame.f_globals)]
            if due and event != "return":
                return on_line
        frame.f_trace = None
        sys.settrace(earlier)
        return None

    sys.settrace(on_call)


class _NamedTool:
    def __init__(self, reference: str) -> None:
        self.reference = reference
        module, self._name = split_reference(reference)
        stem = (
            os.path.normpath(module[:-3]) if module.endswith(".py") else module.replace(".", os.sep)
        )
        self.module = stem.replace(os.sep, ".")
        stem = os.sep + stem.lstrip(f".{os.sep}")
        self._files = (f"{stem}.py", f"{stem}{os.sep}__init__.py")
        self._found = False

    def is_file(self, path: str) -> bool:
        return os.path.abspath(path).endswith(self._files)

    def is_in(self, code: CodeType) -> bool:
        is_main = self.module == "__main__" and code.co_filename.endswith(sys.argv[0] or "\0")
        return is_main or self.is_file(code.co_filename)

    def wrap_in(self, names: dict[str, Any]) -> bool:
        *owners, last = self._name.split(".")
        owner = None
        for name in owners:
            names = getattr(owner := names.get(name), "__dict__", {})
        found = names.get(last)
        binder = type(found) if isinstance(found, staticmethod | classmethod) else None
        function = found.__func__ if binder else found  # type: ignore[union-attr]
        if not callable(function):
            return False
        self._found = True
        if not hasattr(function, IS_TOOL):
            wrapped = binder(tool(function)) if binder else tool(function)
            setattr(owner, last, wrapped) if owners else names.update({last: wrapped})
        return True

    def warn_if_missing(self) -> None:
        from unspool.recorder.current import Fallback

        if not self._found and not (Fallback.process and Fallback.process.id):
            warn_once(f"`--tool {self.reference}` names no function that the program defined")
