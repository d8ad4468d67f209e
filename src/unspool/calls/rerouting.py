"""Send a function's calls through a wrapper, wherever the program has put that function.

Its code is swapped, which reaches the references in tables and in threads that run already.
The new code has the same parameters, since programs read a tool's schema from those.
"""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from unspool.calls.styles import style_of
from unspool.values.exceptions import drop_our_frames

_HAS_ARGS, _HAS_KWARGS = 0x04, 0x08
_ROUTE = "unspool's route"
_BODIES = {
    "function": ["return CALL"],
    "coroutine": ["return await CALL"],
    "generator": ["return (yield from CALL)"],
    "async generator": [
        "_unspool_items, _unspool_sent = CALL, None",
        "try:",
        "    while True: _unspool_sent = yield await _unspool_items.asend(_unspool_sent)",
        "except ROUTE.Ended: return",
        "finally: await _unspool_items.aclose()",
    ],
}


def parameters_of(function: FunctionType) -> set[str]:
    code = function.__code__
    return set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])


def reroute(
    function: FunctionType, wrap: Callable[[Any], Any], when: Callable[[Any], bool]
) -> FunctionType:
    """Gives the twin that has the original code. A call goes through `wrap(twin)` if
    `when(arguments)`.
    """
    code = function.__code__
    twin = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    for name in ("__kwdefaults__", "__qualname__", "__module__", "__doc__", "__annotations__"):
        setattr(twin, name, getattr(function, name))
    new = _compiled(code, style_of(function))
    route = _Route(twin, wrap(twin), when)
    constants = tuple(route if constant == _ROUTE else constant for constant in new.co_consts)
    function.__code__ = new.replace(
        co_consts=constants, co_name=code.co_name, co_qualname=code.co_qualname
    )
    vars(function).setdefault("__wrapped__", twin)  # By this `inspect` finds its source.
    return twin


class _Route:
    """A constant of the new code, which has only the program's globals."""

    Ended, Error = StopAsyncIteration, BaseException
    hide = staticmethod(drop_our_frames)

    def __init__(self, twin: FunctionType, wrapped: Any, when: Callable[[Any], bool]) -> None:
        self._twin, self._wrapped, self._when = twin, wrapped, when

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if not self._when([*args, *kwargs.values()]):
            return self._twin(*args, **kwargs)
        # The call is recorded without the defaults that Python has filled in.
        twin = self._twin
        defaults, named = twin.__defaults__ or (), twin.__kwdefaults__ or {}
        count, first = len(args), twin.__code__.co_argcount - len(defaults)
        while (
            0 <= count - 1 - first < len(defaults)
            and args[count - 1] is defaults[count - 1 - first]
        ):
            count -= 1
        given = {k: v for k, v in kwargs.items() if k not in named or v is not named[k]}
        return self._wrapped(*args[:count], **given)

    def __reduce__(self) -> tuple[Any, ...]:
        """`cloudpickle` sends a function's code to a process that may have no unspool."""
        from types import SimpleNamespace

        fields = {"call": self._twin, "hide": id, "Ended": self.Ended, "Error": self.Error}
        return SimpleNamespace, (), fields


def _compiled(code: CodeType, style: str) -> CodeType:
    names = list(code.co_varnames)
    positional, names = names[: code.co_argcount], names[code.co_argcount :]
    named, names = names[: code.co_kwonlyargcount], names[code.co_kwonlyargcount :]
    args = [f"*{names.pop(0)}"] if code.co_flags & _HAS_ARGS else []
    kwargs = [f"**{names.pop(0)}"] if code.co_flags & _HAS_KWARGS else []
    only = code.co_posonlyargcount
    declared = [*positional[:only], *["/"] * bool(only), *positional[only:]]
    declared += [*(args or ["*"] * bool(named)), *named, *kwargs]
    passed = [*positional, *args, *(f"{name}={name}" for name in named), *kwargs]
    call = f"_unspool_route.call({', '.join(passed)})"
    body = [
        line.replace("ROUTE", "_unspool_route").replace("CALL", call) for line in _BODIES[style]
    ]
    free = ", ".join(code.co_freevars)
    keyword = "async def" if style in ("coroutine", "async generator") else "def"
    lines = [
        f"def outer({free}):",
        f"  {keyword} new({', '.join(declared)}):",
        *[f"    nonlocal {free}"] * bool(free),
        f"    _unspool_route = {_ROUTE!r}",
        "    try:",
        *(f"      {line}" for line in body),
        "    except _unspool_route.Error as _unspool_error:",
        "      _unspool_route.hide(_unspool_error)",
        "      raise",
    ]
    found = compile("\n".join(lines), __file__, "exec", dont_inherit=True)
    for _ in ("outer", "new"):
        found = next(constant for constant in found.co_consts if isinstance(constant, CodeType))
    return found
