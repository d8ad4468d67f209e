"""The arguments of a hooked call by name, however the caller passed them."""

from __future__ import annotations

from typing import Any


class Signature:
    """Read from the code object, since importing `inspect` would cost more than all of unspool."""

    def __init__(self, function: Any, declared: Any = None) -> None:
        """`declared` is the method that `function` overrides, whose names hold for it too."""
        self.positions: dict[str, int] = {}
        self.defaults: dict[str, Any] = {}
        for each in (declared, function):
            while hasattr(each, "__wrapped__"):
                each = each.__wrapped__
            if code := getattr(each, "__code__", None):
                names = code.co_varnames[: code.co_argcount]
                self.positions |= {name: position for position, name in enumerate(names)}
                self.defaults |= dict(
                    zip(names[::-1], (each.__defaults__ or ())[::-1], strict=False)
                )
                self.defaults |= each.__kwdefaults__ or {}


class Call:
    """`c.name` is the argument of that name, and `c.self` the object of a method.

    Setting one changes what the framework is given. It has no names of its own, which could hide
    an argument: see `given` and `arguments`.
    """

    __slots__ = ("_args", "_kwargs", "_signature")
    _args: tuple[Any, ...]
    _kwargs: dict[str, Any]
    _signature: Signature

    def __init__(self, signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        object.__setattr__(self, "_signature", signature)
        object.__setattr__(self, "_args", args)
        object.__setattr__(self, "_kwargs", kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in self._kwargs:
            return self._kwargs[name]
        if (position := self._position(name)) is not None:
            return self._args[position]
        if name in self._signature.defaults:
            return self._signature.defaults[name]
        raise AttributeError(f"the call has no argument `{name}`")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._kwargs and (position := self._position(name)) is not None:
            args = (*self._args[:position], value, *self._args[position + 1 :])
            object.__setattr__(self, "_args", args)
        else:
            getattr(self, name)  # One that the function does not take would break the call.
            self._kwargs[name] = value

    def _position(self, name: str) -> int | None:
        position = 0 if name == "self" else self._signature.positions.get(name)
        return position if position is not None and position < len(self._args) else None


def given(call: Call, name: str) -> Any:
    """An argument that may be absent, and is None then."""
    return getattr(call, name, None)


def arguments(call: Call) -> dict[str, Any]:
    """Those that the caller passed, but for `self`."""
    names = {position: name for name, position in call._signature.positions.items()}
    passed = {names.get(position, f"#{position}"): arg for position, arg in enumerate(call._args)}
    return {name: arg for name, arg in passed.items() if name not in ("self", "cls")} | call._kwargs


def pass_on(function: Any, call: Call) -> Any:
    return function(*call._args, **call._kwargs)
