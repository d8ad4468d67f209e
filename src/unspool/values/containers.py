"""The one walk through texts, numbers, lists and dicts: it masks them, and packs large ones."""

from __future__ import annotations

import binascii
from collections.abc import Container, Iterable
from enum import IntEnum
from functools import partial
from math import isfinite
from typing import Any

from unspool.model.events import REF, TAG
from unspool.model.tags import cut, mask_of
from unspool.store.packing import MIN_BYTES, Draft
from unspool.values.long_lists import LONG_LIST, Known, LongLists
from unspool.values.masking.masker import RECORD_VALUES, Masker
from unspool.values.masking.structures import is_secret_field, name_in, without_secrets
from unspool.values.plain_json import as_json

MAX_VALUE_SIZE = 64_000_000
MAX_DEPTH = 100
MAX_REPEATS = 100_000
_ITEM_SIZE = 16
_LONG_NUMBER = 10**12
_LONG_IN_A_BODY = 4  # Messages or tools, which the next request is likely to repeat.
_BELOW_A_BODY = 2
_LONG_DICT = 50
_STORED_FROM = 400  # A smaller list or object stays in its line.
_REF_SIZE = 20
_GROWING_TEXT = 4000
_SMALL_DICT_SIZE = 10_000  # The most that one takes, apart from its long texts and containers.
_TEXTS, _NUMBERS = frozenset({str}), frozenset({int, float})
_KEPT_OF_CUT = 10_000


_OF_TAGS = (TAG, "class", "bases", "names", "form", "digest", "unset")
# Keys that give a model request or one of our own lines its shape, whatever fields the user masks.
_STRUCTURE = {"name", "id", "type", "role", "content", "text", "model", "input", "output", "data"}
_STRUCTURE |= {"status", "message", "body", "arguments", "path", "host", "token", "value", "to"}
_STRUCTURE |= {"description", "title", "source", "target", "kind", "from", "group", "error"}
_USER_DATA = {"input", "args", "arguments", "response", "value", "before", "payload", "context"}


class Detail(IntEnum):
    """What a value is kept for. Each level keeps what those before it do."""

    SHOWN = 0
    MATCHED = 1  # An opaque object has a digest of its content.
    SERVED = 2  # Large arrays and exceptions are whole.
    # An opaque object has its text, which a framework is about to show the model. Otherwise only
    # its class is named, since `repr` can have effects.
    DESCRIBED = 3


class ContainerEncoder:
    """Encodes the fields of one line. `size` is about how many bytes they take.

    With a `draft`, large parts go there, and references stand in their place.
    """

    size = 0
    was_cut = False
    json_depths: Container[int] = ()  # Where lists and dicts are known to be parsed JSON.
    _depth = _repeats = 0
    _in_draft = 0  # The part of `size` that references stand for.

    def __init__(
        self,
        masker: Masker,
        detail: Detail = Detail.SHOWN,
        limit: int = MAX_VALUE_SIZE,
        lists: LongLists | None = None,
        draft: Draft | None = None,
    ) -> None:
        self._masker, self._limit, self._lists, self._draft = masker, limit, lists, draft
        self.detail = detail
        self._seen: dict[int, Any] = {}

    def encode(self, value: Any, ours: bool = False) -> Any:
        """`ours` says that the keys belong to a wire format or to unspool, not to the user."""
        kind = type(value)
        if kind is str:
            return self._text(value)
        self.size += _ITEM_SIZE
        if kind is not dict and kind is not list:
            if value is None or kind is bool:
                return value
            if kind is int:
                return value if -_LONG_NUMBER < value < _LONG_NUMBER else self._long_number(value)
            if kind is float:
                return value if isfinite(value) else {TAG: "float", "v": repr(value)}
        elif not value:
            return kind()
        elif self._depth in self.json_depths and (plain := self._as_json(value)) is not None:
            return plain
        # An object that is being encoded is its own entry here; a finished one is in a list.
        key, seen = id(value), self._seen
        if key in seen:
            if seen[key] is value:
                return {TAG: "opaque", "v": f"<{kind.__name__} that contains itself>"}
            self._repeats += 1
            if self._repeats > MAX_REPEATS:
                return self._cut("", None, "repeated too often")
        if self._depth >= MAX_DEPTH:
            return self._cut("", None, "nested too deeply")
        seen[key] = value
        self._depth += 1
        before = self.size - self._in_draft
        try:
            if kind is dict:
                encoded: Any = self._mapping(value, ours)
            else:
                encoded = self._items(value, ours) if kind is list else self._other(value, kind)
        finally:
            self._depth -= 1
            seen[key] = [value]
        if self.size - self._in_draft - before < _STORED_FROM:
            return encoded
        return self._stored(encoded, before)

    def _as_json(self, value: Any) -> Any:
        is_history = (
            type(value) is list and len(value) >= _LONG_IN_A_BODY and type(value[0]) is dict
        )
        if (
            is_history
            or not self._draft
            or not (found := as_json(value, self._masker, self._draft))
        ):
            return None
        before = self.size - self._in_draft
        self.size += found[1]
        self._in_draft += found[1] - len(found[0])
        return found[0] if len(found[0]) < _STORED_FROM else self._stored(found[0], before)

    def _stored(self, encoded: Any, before: int) -> Any:
        """`before` is the size of the line without this value."""
        if (
            self._draft is None
            or type(encoded) is str
            or (type(encoded) is dict and REF in encoded)
        ):
            return encoded
        if self._depth < _BELOW_A_BODY and self.json_depths:  # No body comes twice, only its parts.
            return encoded
        self._in_draft = self.size - before - _REF_SIZE
        return self._draft.whole(encoded)

    def _cut(self, start: str, size: int | None, why: str) -> dict[str, Any]:
        self.was_cut = True
        return cut(start, size, why)

    def _text(self, text: str) -> Any:
        size = len(text)
        if self.size + size > self._limit and size > _KEPT_OF_CUT:
            # Masked with a margin, so that the cut leaves no start of a secret behind.
            start = self._masker.mask(text[: 2 * _KEPT_OF_CUT])[:_KEPT_OF_CUT]
            self.size += _KEPT_OF_CUT
            return self._cut(start.encode(errors="replace").decode(), size, "too large")
        self.size += size + 3
        masker, draft = self._masker, self._draft
        if hash(text) not in masker.clean:
            earlier = draft.earlier_text(text)[1:] if draft and size > _GROWING_TEXT else None
            text = masker.mask(text, earlier)
            if not text.isascii():
                try:
                    text.encode()
                except UnicodeEncodeError:
                    return {TAG: "text", "v": text.encode("unicode_escape").decode()}
        if size < MIN_BYTES or draft is None:
            return text
        self._in_draft += size - _REF_SIZE
        return draft.text(text)

    def _long_number(self, number: int) -> Any:
        text = str(number) if number.bit_length() < 10_000 else hex(number)
        if (masked := self._masker.mask(text)) != text:
            return masked
        return number if -(2**63) <= number < 2**63 else {TAG: "int", "v": text}

    def _items(self, items: Iterable[Any], ours: bool = False) -> Any:
        copy, encoded = tuple(items), []  # Another thread may change the original.
        if len(copy) > 1:
            is_long, in_body = len(copy) >= LONG_LIST, self._lists and self._lists.fixed
            if (first := type(copy[0])) is str or first is bytes:
                copy = without_secrets(copy, self._masker)
            elif first in _NUMBERS and (in_body or not is_long) and self._are_plain_numbers(copy):
                return list(copy)
            if is_long or (in_body and first is dict and len(copy) >= _LONG_IN_A_BODY):
                return self._long(copy, ours)
        for item in copy:
            if self.size > self._limit:
                encoded.append(self._cut("", len(copy), "too many items"))
                break
            encoded.append(self.encode(item, ours))
        return encoded

    def _are_plain_numbers(self, items: tuple[Any, ...]) -> bool:
        size = self.size + _ITEM_SIZE * len(items)
        if size > self._limit or not _NUMBERS.issuperset(map(type, items)):
            return False
        if not (min(items) > -_LONG_NUMBER and max(items) < _LONG_NUMBER and isfinite(sum(items))):
            return False
        self.size = size
        return True

    def _long(self, items: tuple[Any, ...], ours: bool, *, pairs: bool = False) -> Any:
        """A long list, or the `pairs` of a long dict. Only what is new in it is looked at."""
        lists, draft, version = self._lists, self._draft, self._masker.version
        before, earlier = self.size - self._in_draft, None
        # What is served is never taken from an earlier list, whose tuples may have been lists.
        if lists is not None and self.detail < Detail.SERVED:
            earlier = lists.look_up(items, (version, ours, pairs))
        known = earlier or Known(None, (), [], [], [], [])
        encode = self._pair if pairs else self._item
        first, start = encode(items[0], ours), self.size
        self.size += known.sizes[-1] if known.sizes else 0
        for item in items[1 + len(known.encoded) :]:
            if self.size > self._limit:
                rest = self._cut("", len(items), "too many items")
                known.encoded.append(("…", rest) if pairs else rest)
                break
            known.encoded.append(encode(item, ours))
            known.sizes.append(self.size - start)
        encoded = [first, *known.encoded]
        if lists and earlier and not self.was_cut and self._masker.version == version:
            if draft is None:
                lists.remember(earlier, items)
            else:
                draft.when_kept.append(partial(lists.remember, earlier, items))
        if draft is None or len(encoded) < 2:
            return dict(encoded) if pairs else encoded
        self._in_draft = self.size - before - _REF_SIZE
        return draft.grown(encoded, known.hashes, pairs=pairs)

    def _item(self, item: Any, ours: bool) -> Any:
        """A message is stored once, also if a shortened history moves it to another place."""
        before = self.size - self._in_draft
        encoded = self.encode(item, ours)
        is_small = self.size - self._in_draft - before < MIN_BYTES
        return encoded if is_small else self._stored(encoded, before)

    def _pair(self, pair: tuple[str, Any], ours: bool) -> tuple[str, Any]:
        self.size += len(pair[0]) + 4
        return pair[0], self._item(pair[1], ours)

    def _mapping(self, mapping: Any, ours: bool = False) -> Any:
        masker, fields = self._masker, dict(mapping)  # Another thread may change the original.
        if self.size + _SMALL_DICT_SIZE > self._limit or not _TEXTS.issuperset(map(type, fields)):
            return self._any_mapping(fields, ours)
        if not masker.plain_names.issuperset(fields) and not all(
            map(masker.is_plain_name, fields.keys() - masker.plain_names)
        ):
            return self._any_mapping(fields, ours)
        if len(fields) >= _LONG_DICT:
            return self._long(tuple(fields.items()), False, pairs=True)
        # Most values stay as they are, and cost no call.
        clean, size = masker.clean, 0
        for name, value in fields.items():
            kind = type(value)
            if kind is str:
                if len(value) < MIN_BYTES and hash(value) in clean:
                    size += len(value) + _ITEM_SIZE
                else:
                    fields[name] = self._text(value)
            elif value is None or kind is bool or (kind is int and 0 <= value < _LONG_NUMBER):
                size += _ITEM_SIZE
            else:
                fields[name] = self.encode(value, ours and (kind is list or name not in _USER_DATA))
        self.size += size
        return fields

    def _any_mapping(self, mapping: dict[Any, Any], ours: bool) -> dict[str, Any]:
        """With keys that are no texts, need a mask, or call for one; or near the limit."""
        masker, encoded, odd = self._masker, {}, []
        for name, value in mapping.items():
            if self.size > self._limit:
                encoded["…"] = self._cut("", len(mapping), "too many items")
                break
            if type(name) is not str:
                odd.append((self.encode(name), self.encode(value)))
                continue
            kind = masker.field_kind(name)
            if kind and self._is_masked(mapping, name, value, kind, ours):
                item = self._masked_field(value, kind)
            else:
                item = self.encode(value, ours and (name not in _USER_DATA or type(value) is list))
            self.size += len(name) + 4
            if not odd and name not in (TAG, REF) and masker.is_clean(name):
                encoded[name] = item
            else:
                odd.append((self._text(name), item))
        if odd:
            return {TAG: "dict", "v": [list(pair) for pair in (*encoded.items(), *odd)]}
        return encoded

    def _is_masked(self, mapping: Any, name: str, value: Any, kind: str, ours: bool) -> bool:
        if kind == "secret" and name in RECORD_VALUES:
            name = name_in(mapping)
        elif ours and name in _STRUCTURE:
            return False
        if kind == "field":
            return True
        secrecy = self._masker.secrecy(name)
        return bool(secrecy) and is_secret_field(name, value, secrecy)

    def _masked_field(self, value: Any, kind: str) -> Any:
        from unspool.values.masking.fields import is_schema, leaves

        if value is None or isinstance(value, bool) or is_schema(value):
            return self.encode(value)
        if isinstance(value, str) and (not value or value.startswith("[REDACTED:")):
            return self._text(value)
        whole = value if type(value) is str else type(self)(self._masker, self.detail).encode(value)
        self._masker.remember(leaves(whole), kind)
        return mask_of(kind)

    def _other(self, value: Any, kind: Any) -> Any:
        raise NotImplementedError

    def again(self, encoded: Any, *, mask: bool) -> Any:
        """For a value that is encoded already."""
        kind, draft, before = type(encoded), self._draft, self.size - self._in_draft
        self.size += len(encoded) + 3 if kind is str else _ITEM_SIZE
        if kind is str:
            encoded = self._masker.mask(encoded) if mask else encoded
            if draft is None or len(encoded) < MIN_BYTES:
                return encoded
            self._in_draft = self.size - before - _REF_SIZE
            return draft.text(encoded)
        if kind is list:
            encoded = [self.again(item, mask=mask) for item in encoded]
        elif kind is not dict:
            return encoded
        elif mask and encoded.get(TAG) == "bytes":
            masked = typed_bytes(self._masker.mask_bytes(binascii.a2b_base64(encoded["v"])))
            return self.again(masked, mask=False)
        else:
            own = _OF_TAGS if TAG in encoded else ()
            encoded = {n: v if n in own else self.again(v, mask=mask) for n, v in encoded.items()}
        if draft and len(encoded) >= (LONG_LIST if kind is list else _LONG_DICT):
            self._in_draft = self.size - before - _REF_SIZE
            pairs = kind is dict
            return draft.grown(list(encoded.items()) if pairs else encoded, [], pairs=pairs)
        is_small = self.size - self._in_draft - before < _STORED_FROM
        return encoded if is_small else self._stored(encoded, before)


def typed_bytes(data: bytes) -> dict[str, Any]:
    return {TAG: "bytes", "v": binascii.b2a_base64(data, newline=False).decode()}
