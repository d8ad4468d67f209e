"""A hook on a function that has no name to target, since an object or an argument holds it."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import update_wrapper
from typing import Any

from unspool.calls.arguments import Call
from unspool.hooks.kinds import Watch
from unspool.hooks.seen import Seeing


class Hooked:
    """`hooked(function)` gives the function with the hook around it."""

    def __init__(self, hook: Watch, call: Call) -> None:
        self._hook, self._call = hook, call

    def __call__(self, function: Any) -> Any:
        return update_wrapper(self._hook.around(function, self._call), function)

    def copy_of(self, holder: Any, *names: str) -> Any:
        """With these of its functions hooked. Other calls may be using the object itself."""
        twin = copy(holder)
        for name in names:
            if (function := getattr(holder, name)) is not None:
                setattr(twin, name, self(function))
        return twin


class Held(Watch):
    """`hook` names the target that calls the function, and its `see` gets the target's call.

    `swap(c, hooked)` puts `hooked(function)` in the function's place, for that one call.
    """

    def __init__(self, hook: Watch, swap: Callable[[Call, Hooked], Seeing | None]) -> None:
        def see(c: Call) -> Seeing | None:
            hook.framework = hook.framework or self.framework
            return swap(c, Hooked(hook, c))

        super().__init__([], see, required=hook.required, only=hook.only)
        self.sites, self.when = hook.sites, hook.when
