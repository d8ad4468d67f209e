"""Do to a live object what a tool did to it in the recording."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from io import BytesIO, StringIO
from typing import Any

from unspool.model.events import TAG
from unspool.model.tags import comparable
from unspool.playback.matching import canonical
from unspool.values.classes import store
from unspool.values.encode import Detail, Encoder
from unspool.values.masking.no_masks import NO_MASKS
from unspool.values.objects import all_fields_of
from unspool.values.restore import Restorer


class Updater:
    """`same(recorded, now)` compares two values in the way of the matcher."""

    def __init__(self, restorer: Restorer, same: Callable[[Any, Any], bool]) -> None:
        self._restorer, self._same = restorer, same

    def apply(self, changes: dict[str, Any], arguments: dict[str, Any], owner: Any) -> None:
        lost = self._restorer.witness.lost
        for name, value in _entries(changes.get("arguments")).items():
            target = arguments.get(name)
            if target is None or self.put(target, value) is not target:
                lost(f"its change to the argument {name} was not made")
        if owner is None:
            if "self" in changes or "removed" in changes:
                lost("its changes to self were not made")
            return
        self._put_fields(owner, _entries(changes.get("self")))
        for name in changes.get("removed", ()):
            if name in all_fields_of(owner):
                delattr(owner, name)

    def put(self, target: Any, value: Any) -> Any:
        """Make `target` what the encoded `value` says, in place where it can. Gives the result.

        Parts that are no data, or that are unchanged (a mask fits them), stay as they are.
        """
        tag = value.get(TAG) if type(value) is dict else None
        is_same_class = tag is not None and _names_class_of(value, target)
        if tag == "cut" or (tag == "opaque" and (is_same_class or "class" not in value)):
            return target
        if self._is_unchanged(value, target):
            return target
        inner = value["v"] if tag in ("object", "mapping", "subclass", "tuple") else value
        if is_same_class and isinstance(value.get("fields"), dict):
            self._put_fields(target, _entries(value["fields"]))
        if _is_record(inner) and isinstance(target, dict) and tag != "object":
            return self._put_entries(target, inner)
        if tag == "object" and is_same_class and _is_record(inner):
            return self._put_object(target, inner)
        if type(inner) is list and isinstance(target, list) and tag != "tuple":
            list.__setitem__(target, slice(None), self._items(target, inner))
            return target
        if tag == "tuple" and type(target) is tuple and len(inner) == len(target):
            items = tuple(self.put(*pair) for pair in zip(target, inner, strict=True))
            return target if all(a is b for a, b in zip(items, target, strict=True)) else items
        made = self._restorer.restore(value)
        return target if type(made) is type(target) and _refill(target, made) else made

    def _is_unchanged(self, value: Any, target: Any) -> bool:
        if type(value) in (bool, int, float) and type(value) is not type(target):
            return False
        now = _encoded(target)
        is_reordered = _is_record(value) and _is_record(now) and list(value) != list(now)
        return not is_reordered and self._same(comparable(value), comparable(now))

    def _put_entries(self, target: dict[Any, Any], entries: dict[str, Any]) -> Any:
        made = {
            key: self.put(target[key], item) if key in target else self._restorer.restore(item)
            for key, item in entries.items()
        }
        if [key for key in target if key in made] != list(made)[: len(target.keys() & made)]:
            target.clear()  # They are in another order.
        for key in target.keys() - made.keys():
            del target[key]
        for key, item in made.items():
            target[key] = item
        return target

    def _put_object(self, target: Any, fields: dict[str, Any]) -> Any:
        if isinstance(target, tuple):
            pairs = zip(target, fields.values(), strict=True)
            items = [self.put(*pair) for pair in pairs]
            is_kept = all(a is b for a, b in zip(items, target, strict=True))
            return target if is_kept else tuple.__new__(type(target), items)
        self._put_fields(target, fields)
        for name in getattr(target, "__dict__", {}).keys() - fields.keys():
            if not name.startswith("__"):
                del vars(target)[name]
        return target

    def _put_fields(self, target: Any, fields: dict[str, Any]) -> None:
        own = all_fields_of(target)
        for name, item in fields.items():
            made = self.put(own[name], item) if name in own else self._restorer.restore(item)
            if name not in own or made is not own[name]:
                store(target, name, made)
                if name in getattr(type(target), "__pydantic_fields__", ()):
                    target.__pydantic_fields_set__.add(name)

    def _items(self, old: list[Any], new: list[Any]) -> list[Any]:
        """An item that only moved is the same object, as the program may hold it elsewhere."""
        places: dict[bytes, deque[int]] = defaultdict(deque)
        for at, item in enumerate(old):
            places[canonical(comparable(_encoded(item)))].append(at)
        found = (places.get(canonical(comparable(item))) for item in new)
        sources = [same.popleft() if same else None for same in found]
        free = set(range(len(old))).difference(sources) if len(new) >= len(old) else set()
        items = []
        for at, (source, item) in enumerate(zip(sources, new, strict=True)):
            if source is not None:
                items.append(old[source])
            else:
                items.append(
                    self.put(old[at], item) if at in free else self._restorer.restore(item)
                )
        return items


def _encoded(value: Any) -> Any:
    return Encoder(NO_MASKS, Detail.SERVED).encode(value)


def _is_record(encoded: Any) -> bool:
    return type(encoded) is dict and TAG not in encoded


def _entries(encoded: Any) -> dict[str, Any]:
    return encoded if _is_record(encoded) else dict(encoded["v"]) if encoded else {}


def _names_class_of(value: dict[str, Any], target: Any) -> bool:
    return str(value.get("class")).endswith(f":{type(target).__qualname__}")


def _refill(target: Any, made: Any) -> bool:
    """False for what cannot be changed in place."""
    name = type(target).__name__
    if isinstance(target, dict):
        target.clear()
        for key, item in made.items():
            target[key] = item
    elif isinstance(target, set | deque):
        target.clear()
        (target.extend if isinstance(target, deque) else target.update)(made)
    elif isinstance(target, BytesIO | StringIO):
        target.seek(0)
        target.truncate()
        target.write(made.getvalue())
        target.seek(made.tell())
    elif name in ("bytearray", "array"):
        target[:] = made
    elif name == "ndarray" and (target.shape, target.dtype) == (made.shape, made.dtype):
        target[...] = made
    elif name in ("DataFrame", "Series"):
        target._update_inplace(made)
    else:
        return False
    return True
