"""Patch a method in every class that implements an interface, also in classes defined later."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakSet

from unspool.recorder.faults import shielded

MakeWrapper = Callable[[Any], Any]


def wrap_implementations(
    base: type, wrappers: Mapping[str, MakeWrapper], only: Callable[[type], bool] | None = None
) -> None:
    """Wrap the named methods and properties wherever `base` or a subclass defines them.

    An override that calls `super()` passes two wrappers, so a wrapper must tolerate that.
    """
    patched: WeakSet[type] = WeakSet()

    def patch(cls: type) -> None:
        if cls in patched or (only and not only(cls)):
            return
        patched.add(cls)
        for name, make_wrapper in wrappers.items():
            # A mixin that is no subclass of `base` is shadowed here, not changed.
            owner = next((owner for owner in cls.__mro__ if name in vars(owner)), None)
            if owner and (owner is cls or owner not in patched):
                _replace(cls, name, vars(owner)[name], make_wrapper)

    inherited = vars(base).get("__init_subclass__")

    def init_subclass(cls: type, /, **options: Any) -> None:
        if inherited:
            inherited.__func__(cls, **options)
        else:
            super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]
        with shielded(f"preparing {cls.__name__} for recording"):
            patch(cls)

    base.__init_subclass__ = classmethod(init_subclass)  # type: ignore[assignment]
    classes = [base]
    for cls in classes:
        patch(cls)
        classes.extend(type.__subclasses__(cls))


def _replace(cls: type, name: str, member: Any, make_wrapper: MakeWrapper) -> None:
    if isinstance(member, property) and member.fget:
        setattr(cls, name, member.getter(make_wrapper(member.fget)))
    elif callable(member) and not isinstance(member, staticmethod | type):
        setattr(cls, name, make_wrapper(member))
