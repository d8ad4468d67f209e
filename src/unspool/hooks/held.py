"""A hook on a function that has no name to target, since an object or an argument holds it."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import update_wrapper
from typing import Any

from unspool.calls.arguments import Call
from unspool.hooks.kinds import Watch
from unspool.hooks.seen import Seeing

Hooked = Callable[[Any], Any]


class Held(Watch):
    """`hook` names the target that calls the function, and its `see` gets the target's call.

    `swap(c, hooked)` puts `hooked(function)` in the function's place, for that one call.
    """

    def __init__(self, hook: Watch, swap: Callable[[Call, Hooked], Seeing | None]) -> None:
        def see(c: Call) -> Seeing | None:
            hook.framework = hook.framework or self.framework
            return swap(c, lambda function: update_wrapper(hook.around(function, c), function))

        super().__init__([], see, required=hook.required, only=hook.only)
        self.sites, self.when = hook.sites, hook.when


def with_hooked(holder: Any, hooked: Hooked, *names: str) -> Any:
    """A copy of `holder`. Other calls may be using the object itself."""
    twin = copy(holder)
    for name in names:
        if (function := getattr(holder, name)) is not None:
            setattr(twin, name, hooked(function))
    return twin
