"""Find what a hook's target names, and put a wrapper in its place.

A target is `MODULE:PATH`, such as `agents.run:AgentRunner.run`. Its last part may list several
names with commas, and `?` marks one that need not be there. A trailing `+` means every subclass,
also those defined later. Of targets joined by ` | `, the first that is there counts.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import reduce, update_wrapper
from types import ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from unspool.recorder.faults import shielded

MakeWrapper = Callable[[Any], Any]


class Target(NamedTuple):
    module: str
    owners: tuple[str, ...]
    name: str
    optional: bool = False
    subclasses: bool = False

    def __str__(self) -> str:
        return f"{self.module}:{'.'.join((*self.owners, self.name))}"

    def owner(self) -> Any:
        return reduce(getattr, self.owners, sys.modules[self.module])

    def is_there(self) -> bool:
        """Call it once the module has been imported."""
        try:
            owner = self.owner()
        except (AttributeError, KeyError):
            return False
        # A subclass may define what its base does not.
        return hasattr(owner, self.name) or (self.optional and self.subclasses)


def parse(text: str) -> Iterator[tuple[Target, ...]]:
    """For each name of the text, its alternatives."""
    return zip(*map(_targets, text.split(" | ")), strict=True)


def _targets(text: str) -> list[Target]:
    module, _, path = text.removesuffix("+").partition(":")
    *owners, names = path.split(".")
    return [
        Target(module, tuple(owners), name.removesuffix("?"), name[-1] == "?", text[-1] == "+")
        for name in names.split(",")
    ]


def replace(owner: Any, name: str, make_wrapper: MakeWrapper) -> None:
    """Wrap a function, a method of any kind, or what a property gives."""
    places = owner.__mro__ if isinstance(owner, type) else (owner,)
    stored = next((vars(place)[name] for place in places if name in vars(place)), None)
    stored = getattr(owner, name) if stored is None and isinstance(owner, ModuleType) else stored

    def wrapped(original: Any) -> Any:
        return update_wrapper(make_wrapper(original), original)

    if isinstance(stored, property):
        setattr(owner, name, stored.getter(wrapped(stored.fget)))
    elif isinstance(stored, classmethod | staticmethod):
        setattr(owner, name, type(stored)(wrapped(stored.__func__)))
    elif callable(stored):
        # Through the class, as a decorator's object may have to learn what `self` is.
        setattr(owner, name, wrapped(getattr(owner, name)))


def replace_function(
    module: ModuleType, name: str, make_wrapper: MakeWrapper, package: str
) -> None:
    """Also where the package's other modules have imported it by name."""
    original = getattr(module, name)
    replace(module, name, make_wrapper)
    for other in [each for key, each in list(sys.modules.items()) if key.startswith(package)]:
        if getattr(other, "__dict__", {}).get(name) is original:
            setattr(other, name, getattr(module, name))


def replace_in_subclasses(
    base: type, name: str, make_wrapper: MakeWrapper, only: Callable[[type], bool] | None
) -> None:
    seen: WeakSet[type] = WeakSet()
    originals: WeakKeyDictionary[type, Any] = WeakKeyDictionary()

    def patch(cls: type) -> None:
        owner = next((owner for owner in cls.__mro__ if name in vars(owner)), None)
        if cls in seen or owner is None:
            return
        seen.add(cls)
        if only and not only(cls):
            if owner in originals:  # It would inherit the hook.
                setattr(cls, name, originals[owner])
        elif owner not in originals:
            # A mixin that is no subclass of `base` is shadowed here, not changed.
            originals[cls] = vars(owner)[name]
            replace(cls, name, make_wrapper)

    _on_subclass(base).append(patch)
    _replaced.add((base, name))
    classes = [base]
    for cls in classes:
        patch(cls)
        classes.extend(type.__subclasses__(cls))


def is_replaced(base: type, name: str) -> bool:
    """Whether that method of the class and its subclasses has a hook."""
    return (base, name) in _replaced


def class_names(value: Any) -> set[str]:
    """To tell an object's class without importing it."""
    return {kind.__name__ for kind in type(value).__mro__}


def none_of(*names: str) -> Callable[[type], bool]:
    """For a hook's `only`: no class of these names, and none derived from one."""
    return lambda kind: not any(base.__name__ in names for base in kind.__mro__)


_replaced: set[tuple[type, str]] = set()
_patches: dict[type, list[Callable[[type], None]]] = {}


def _on_subclass(base: type) -> list[Callable[[type], None]]:
    """The functions that are called with each new subclass."""
    if base not in _patches:
        _patches[base] = []
        inherited = vars(base).get("__init_subclass__")

        def init_subclass(cls: type, /, **options: Any) -> None:
            if inherited:
                inherited.__func__(cls, **options)
            else:
                super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]
            with shielded(f"preparing {cls.__name__} for recording"):
                for patch in _patches[base]:
                    patch(cls)

        base.__init_subclass__ = classmethod(init_subclass)  # type: ignore[assignment]
    return _patches[base]
