"""Hooks for a whole storage class, and for the conversations that it keeps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from unspool.calls.arguments import Call
from unspool.hooks.hook import Hook
from unspool.hooks.storage import Own, Read, TapedWrite, Write, fork_memory
from unspool.hooks.targets import Target, is_replaced

_READS = {"get", "list", "read", "load", "search", "count", "query"}
_WRITES = {"add", "append", "archive", "clear", "create", "delete", "flush", "init", "insert"}
_WRITES |= {"remove", "rename", "reset", "save", "set", "update", "upsert", "write"}
_OF_MODELS = {"update_forward_refs", "load_component"}  # They belong to the class, not the store.


class Store(Hook):
    """Each method of a class and its subclasses that reads or writes, going by its first word.

    It leaves alone those that the hooks before it have taken, and those named in `but`.
    """

    required = True

    def __init__(self, target: str | list[str], but: str = "", **options: Any) -> None:
        super().__init__(target, **options)
        self._but = but.split(",")

    def attach(self, target: Target, package: str) -> None:
        path = (*target.owners, target.name)
        kind = getattr(target.owner(), target.name)
        for name in dir(kind):
            is_taken = name in self._but or is_replaced(kind, name)
            if not is_taken and name not in _OF_MODELS and (hook := self._hook_for(name)):
                hook.framework = self.framework
                hook.attach(Target(target.module, path, name, subclasses=True), package)

    def _hook_for(self, method: str) -> Hook | None:
        word = method.removeprefix("async_").partition("_")[0]
        verbs = {word, word.removeprefix("a")}
        if verbs & _READS:
            return Read([], method, only=self.only)
        return TapedWrite([], method, only=self.only) if verbs & _WRITES else None


class Conversations:
    """A store's histories by `key(c)`. A fork changes its own copies, and reads those back."""

    def __init__(self, name: str, key: Callable[[Call], Any], **options: Any) -> None:
        self._name, self._key, self._options = name, key, options

    def read(self, target: str | list[str], **options: Any) -> Read:
        return Read(target, self._name, self._asked, self._keep, **self._options, **options)

    def write(
        self,
        target: str | list[str],
        change: Callable[[Call, Any], Any],
        gives: Callable[[Call], Any] = lambda _: None,
    ) -> Write:
        """`change(c, held)` gives what is held afterwards, and `gives(c)` the call's result."""

        def see(c: Call) -> Any:
            if (copies := fork_memory(self._name)) is not None:
                key = repr(self._key(c))
                copies[key] = change(c, copies.get(key))
            return gives(c)

        return Write(target, see, **self._options)

    def _asked(self, c: Call) -> Any:
        key, copies = self._key(c), fork_memory(self._name) or {}
        return Own(lambda: copies[repr(key)]) if repr(key) in copies else key

    def _keep(self, c: Call, found: Any) -> Any:
        if (copies := fork_memory(self._name)) is not None:
            copies[repr(self._key(c))] = list(found) if isinstance(found, list) else found
            return list(found) if isinstance(found, list) else found
        return found
