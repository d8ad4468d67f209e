"""The arguments of a call by name, however the caller passed them."""

from __future__ import annotations

from types import MethodType
from typing import TYPE_CHECKING, Any

_set_attribute = object.__setattr__


class Signature:
    """Read from the code object, since importing `inspect` would cost more than all of unspool."""

    def __init__(self, function: Any, declared: Any = None) -> None:
        """`declared` is the method that `function` overrides, whose names hold for it too."""
        self.positions: dict[str, int] = {}
        self.orders: list[tuple[str, ...]] = []
        self.defaults: dict[str, Any] = {}
        for each in (declared, function):
            while hasattr(each, "__wrapped__"):
                each = each.__wrapped__
            if code := getattr(each, "__code__", None):
                names = code.co_varnames[: code.co_argcount]
                self.orders = [*(known for known in self.orders if known != names), names]
                self.positions |= {name: position for position, name in enumerate(names)}
                self.defaults |= dict(
                    zip(names[::-1], (each.__defaults__ or ())[::-1], strict=False)
                )
                self.defaults |= each.__kwdefaults__ or {}
        self.with_self = self.positions | {"self": 0}
        if not any(names[:1] == ("self",) for names in self.orders):
            self.orders.append(("self",))


class Call:
    """`c.name` is the argument of that name, and `c.self` the object of a method.

    Setting one changes what the framework is given. It has no names of its own, which could hide
    an argument: see `given` and `arguments`.
    """

    _passed: tuple[Signature, list[Any], dict[str, Any]]

    def __init__(self, signature: Signature, args: list[Any], kwargs: dict[str, Any]) -> None:
        named = signature.defaults.copy()
        for names in signature.orders if args else ():
            named.update(zip(names, args))  # noqa: B905 - either may be the shorter
        named |= kwargs
        named["_passed"] = signature, args, kwargs
        _set_attribute(self, "__dict__", named)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)  # One that the function does not take would break the call.
        signature, args, kwargs = self._passed
        position = signature.with_self.get(name, len(args))
        if name not in kwargs and position < len(args):
            args[position] = value
        else:
            kwargs[name] = value
        self.__dict__[name] = value


def given(call: Call, name: str) -> Any:
    """An argument that may be absent, and is None then."""
    return getattr(call, name, None)


def arguments(call: Call) -> dict[str, Any]:
    """Those that the caller passed, but for `self`."""
    signature, args, kwargs = call._passed
    names = {position: name for name, position in signature.positions.items()}
    passed = {names.get(position, f"#{position}"): arg for position, arg in enumerate(args)}
    return {name: arg for name, arg in passed.items() if name not in ("self", "cls")} | kwargs


class ArgumentNamer:
    """Gives the input of a decorated function's span: its arguments, without `self` or `cls`."""

    def __init__(self, function: Any) -> None:
        is_bound = hasattr(function, "__self__")
        self._bound = function.__self__ if type(function) is MethodType else None
        while hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        code = getattr(function, "__code__", None)
        self._names = names = code.co_varnames[is_bound : code.co_argcount] if code else ()
        self._receiver = names[0] if names and names[0] in ("self", "cls") else None

    def __call__(self, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        found = dict(zip(self._names, args, strict=False), **kwargs)
        if len(args) > len(self._names):
            found["args"] = args[len(self._names) :]
        if self._receiver:
            found.pop(self._receiver, None)
        return found

    def owner(self, args: list[Any]) -> Any:
        return args[0] if self._receiver and args else self._bound
