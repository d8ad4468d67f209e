"""Run as a process: import `MOD:OBJ` without letting it start an agent, and write its graph.

The module runs statement by statement. One that starts an agent, reads input or uses the network
is stopped and left out, since what is sought may be defined after it.
"""

from __future__ import annotations

import ast
import builtins
import importlib.util
import json
import os
import socket
import sys
from functools import partial, reduce
from types import ModuleType
from typing import Any, NoReturn

from unspool.child.offline import go_offline
from unspool.hooks.declared import declaration_of, is_drawable
from unspool.hooks.imports import when_imported
from unspool.hooks.integration import Integration, loaded
from unspool.hooks.registry import libraries
from unspool.hooks.targets import Target, parse
from unspool.model.errors import UnspoolError
from unspool.values.importing import split_reference

_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY")
_MOVE_IT = 'move what runs at import under `if __name__ == "__main__":`'


class _Stopped(BaseException):
    """Not an `Exception`, which clients would retry."""


class DryImport:
    def __init__(self, reference: str, answer_path: str) -> None:
        self._reference, self._answer_path = reference, answer_path
        self._module_name, self._name = split_reference(reference)
        self._module: ModuleType | None = None
        self._first_trouble: str | None = None

    def run(self) -> NoReturn:
        self._guard()
        try:
            self._execute()
            self._answer_with(self._built(self._sought()))
        except UnspoolError as error:
            self._answer({"error": error.message, "hint": error.hint})
        except BaseException as error:  # The program may raise anything.
            stopped = isinstance(error, _Stopped)
            problem = "it starts an agent or uses the network" if stopped else repr(error)
            message = f"cannot import `{self._reference}`: {problem}"
            self._answer({"error": message, "hint": _MOVE_IT if stopped else None})

    def _guard(self) -> None:
        for key in _KEYS:
            os.environ.setdefault(key, "placeholder")
        for integration in libraries():
            if integration.agents:
                when_imported(integration.module, partial(self._disarm, integration))
        builtins.input = socket.socket.listen = self._stop  # type: ignore[method-assign]
        go_offline(_Stopped)

    def _disarm(self, integration: Integration) -> None:
        def disarm(target: Target) -> None:
            if target.is_there():
                setattr(target.owner(), target.name, staticmethod(self._stop))

        for text in loaded(integration.agents).starts:
            for target, *_ in parse(text):
                when_imported(target.module, partial(disarm, target))

    def _stop(self, *arguments: Any, **options: Any) -> NoReturn:
        """The program starts its work. If the object is there by now, no more is needed."""
        if is_drawable(found := self._sought()):
            self._answer_with(found)
        raise _Stopped

    def _execute(self) -> None:
        name, folder = self._module_name, os.getcwd()
        if name.endswith(".py"):
            folder, file = os.path.split(os.path.abspath(name))
            name = file.removesuffix(".py")
        sys.path.insert(0, folder)
        sys.argv = [self._module_name]
        spec = importlib.util.find_spec(name)
        if spec is None or not spec.origin:
            raise UnspoolError(
                f"cannot find `{self._module_name}`", hint="run this in the program's folder"
            )
        module = self._module = sys.modules[name] = importlib.util.module_from_spec(spec)
        with open(spec.origin, "rb") as source:
            tree = ast.parse(source.read(), spec.origin)
        futures = [s for s in tree.body if getattr(s, "module", None) == "__future__"]
        for statement in tree.body:
            code = compile(
                ast.Module([*futures, statement], []), spec.origin, "exec", dont_inherit=True
            )
            place = f"{os.path.basename(spec.origin)}:{statement.lineno}"
            try:
                exec(code, vars(module))  # noqa: S102
            except (_Stopped, SystemExit, BaseExceptionGroup):
                self._first_trouble = self._first_trouble or place
            except Exception as error:
                if self._first_trouble is None and not is_drawable(self._sought()):
                    problem = f"{place} raised {type(error).__name__}: {error}"
                    raise UnspoolError(f"cannot import `{self._reference}`: {problem}") from None
                self._first_trouble = self._first_trouble or place

    def _sought(self) -> Any:
        return reduce(
            lambda owner, name: getattr(owner, name, None), self._name.split("."), self._module
        )

    def _built(self, found: Any) -> Any:
        """A function with no arguments may build the agent."""
        if found is not None:
            return found() if callable(found) and not is_drawable(found) else found
        missing = f"`{self._module_name}` has no `{self._name}`"
        if self._first_trouble:
            raise UnspoolError(f"{missing} unless {self._first_trouble} runs", hint=_MOVE_IT)
        others = [name for name, value in vars(self._module).items() if is_drawable(value)]
        raise UnspoolError(missing, hint=f"it has {', '.join(others)}" if others else None)

    def _answer_with(self, found: Any) -> NoReturn:
        self._answer({"graph": declaration_of(found)})

    def _answer(self, answer: dict[str, Any]) -> NoReturn:
        with open(self._answer_path, "w", encoding="utf-8") as file:
            json.dump(answer, file, default=str)
        os._exit(0)  # The program's threads and exit handlers must not run on.


if __name__ == "__main__":
    DryImport(*sys.argv[1:]).run()
