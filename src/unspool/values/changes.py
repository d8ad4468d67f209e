"""Notice what a tool does to its arguments and to its `self`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CodeType, FunctionType, MethodType
from typing import Any

from unspool.values.digests import DIGESTED_SIZE, checksum, digests_of
from unspool.values.encode import Detail, Encoded, Encoder
from unspool.values.masking.masker import Masker
from unspool.values.objects import (
    Shape,
    all_fields_of,
    is_program_class,
    is_program_file,
    shape_of,
)

# How many lists, dicts and objects of one value are looked into, outermost first.
MAX_WATCHED = 2000
_MAX_ITEMS = 100_000
_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_BY_ANY_NAME = frozenset({"setattr", "getattr", "delattr", "vars", "__dict__"})
_ABSENT: Any = object()


def snapshot(value: Any) -> list[Any]:
    """Equal to an earlier one if nothing in the value has changed. It runs none of its code."""
    found: list[Any] = []
    waiting, seen = [value], set()
    for each in islice(waiting, MAX_WATCHED):
        found.append(id(each))
        if id(each) in seen:
            continue
        seen.add(id(each))
        items = _items_in(each)
        found.append(len(items))
        if _SCALARS.issuperset(map(type, items)):
            found += items
        else:
            found += [item if type(item) in _SCALARS else id(item) for item in items]
            waiting += [item for item in items if type(item) not in _SCALARS]
    return found


def _items_in(value: Any) -> list[Any]:
    kind: Any = type(value)
    if kind in _SCALARS:
        return [value]
    shape, items = shape_of(kind), list[Any]()
    if issubclass(kind, dict):
        items = [dict.__len__(value), *islice(dict.keys(value), _MAX_ITEMS)]
        items += islice(dict.values(value), _MAX_ITEMS)
    elif issubclass(kind, bytearray):
        items = [bytes(value)]
    elif shape.base is not None and hasattr(shape.base, "__iter__") and shape.base is not str:
        base: Any = shape.base
        items = [base.__len__(value), *islice(base.__iter__(value), _MAX_ITEMS)]
    elif kind.__name__ in ("ndarray", "DataFrame", "Series") and shape.read:
        items = [repr([value.shape, list(getattr(value, "columns", ())), checksum(value)])]
    elif kind.__name__ in ("BytesIO", "StringIO", "array") and shape.read:
        items = [repr(shape.read(value))]
    if _has_fields(shape, kind):
        fields = all_fields_of(value)
        items += [*fields, *fields.values()]
    return items


def _has_fields(shape: Shape, kind: type) -> bool:
    return shape.is_data or (shape.base is not None and shape.base is not kind)


class Watched:
    """The values that a tool is given, and those fields of its `owner` that `function` names."""

    def __init__(self, arguments: dict[str, Any], owner: Any = None, function: Any = None) -> None:
        self.arguments = {n: v for n, v in arguments.items() if type(v) not in _SCALARS}
        self.owner = owner
        self._names = None
        if owner is not None:
            kind: Any = owner if isinstance(owner, type) else type(owner)
            with suppress(TypeError):  # It cannot be hashed.
                self._names = _names_used(function, kind)
        self._before: dict[tuple[str, str], list[Any]] = {}

    def __bool__(self) -> bool:
        return bool(self.arguments) or self.owner is not None

    def fields(self) -> dict[str, Any]:
        if self.owner is None:
            return {}
        found = all_fields_of(self.owner)
        return {n: v for n, v in found.items() if self._names is None or n in self._names}

    def _values(self) -> Iterator[tuple[tuple[str, str], Any]]:
        yield from ((("arguments", name), value) for name, value in self.arguments.items())
        yield from ((("self", name), value) for name, value in self.fields().items())

    def name_of(self, result: Any) -> str | None:
        """If the tool returns one of these very objects, a replay has to."""
        if type(result) in _SCALARS:
            return None
        return next((name for name, value in self._by_name().items() if value is result), None)

    def named(self, name: str) -> Any:
        return self._by_name().get(name)

    def _by_name(self) -> dict[str, Any]:
        fields = {f"self.{name}": value for name, value in self.fields().items()}
        return self.arguments | {"self": self.owner} | fields

    def begin(self) -> None:
        self._before = {key: _state(value) for key, value in self._values()}

    def changes(self, masker: Masker) -> dict[str, Any]:
        """Since `begin`: the new `arguments`, the new fields of `self`, and those `removed`."""
        found: dict[str, Any] = {}
        gone = dict(self._before)
        for (group, name), value in self._values():
            if gone.pop((group, name), _ABSENT) != _state(value):
                found.setdefault(group, {})[name] = value
        found |= {"removed": [name for _, name in gone]} if gone else {}
        return {name: Encoded(value, masker, Detail.SERVED) for name, value in found.items()}

    def identity(self, masker: Masker) -> list[list[str]]:
        """For each field of the owner: its name and its `Digests`, with no outline if unsure."""
        found = []
        if isinstance(self.owner, type):
            found.append(["__name__", *digests_of(self.owner.__name__)])
        for name, value in self.fields().items():
            encoder = Encoder(masker, Detail.MATCHED, DIGESTED_SIZE)
            encoded = encoder.encode({name: value})
            outline, *others = digests_of(encoded)
            # A replay has placeholders for secrets, and a set may be cut anywhere.
            is_sure = not encoder.was_cut and "[REDACTED:" not in repr(encoded)
            found.append([name, outline if is_sure else "", *others])
        return found


def watching_owner(function: Any, values: dict[str, Any] | None = None) -> Watched:
    """For a framework's tool that may be a method of one of the program's own objects."""
    while hasattr(function, "__wrapped__") and type(function) is not MethodType:
        function = function.__wrapped__
    if type(function) is not MethodType or not is_program_class(type(function.__self__)):
        return Watched(values or {})
    return Watched(values or {}, function.__self__, function.__func__)


def _state(value: Any) -> list[Any]:
    return [type(value), value] if type(value) in _SCALARS else snapshot(value)


@lru_cache(maxsize=1024)
def _names_used(function: Any, owner: type) -> frozenset[str] | None:
    """In its code, and in that of the methods and functions that it names. None means: any.

    The owner's other fields are the business of the rest of the program, which may run meanwhile.
    """
    names: set[str] = set()
    waiting, seen = [function], set()
    for each in waiting:
        if id(each) in seen:
            continue
        seen.add(id(each))
        inner = ("__func__", "__wrapped__", "fget", "fset", "func")
        if not isinstance(each, type) and hasattr(type(each), "__get__"):
            waiting += filter(None, (getattr(each, name, None) for name in inner))
        if isinstance(each, FunctionType) and is_program_file(each.__code__.co_filename):
            own = set(_names_in(each.__code__))
            scopes = [each.__globals__, *map(vars, owner.__mro__)]
            waiting += [scope[name] for name in own for scope in scopes if name in scope]
            with suppress(ValueError):  # A cell is still empty.
                waiting += [cell.cell_contents for cell in each.__closure__ or ()]
            names |= own
    return None if function is None or names & _BY_ANY_NAME else frozenset(names)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
