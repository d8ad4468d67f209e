"""Parse only what is new in a request that repeats an earlier one's history."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

_WORTHWHILE_BYTES = 32_000
_REMEMBERED = 4
_FIELDS = ("messages", "input", "contents")
# It takes the place of the items that are known.
_MARK = "unspool: the items so far"
_decode = msgspec.json.Decoder().decode
_raw_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class _Earlier(NamedTuple):
    """`start` is a body up to the end of the last of the `items` in its `field`.

    `others` has the bytes and the value of each other field, such as instructions and tools.
    """

    start: bytes
    list_begins: int
    field: str
    items: list[Any]
    others: dict[str, tuple[bytes, Any]]


_recent: list[_Earlier] = []


def parsed_body(content: bytes) -> Any:
    """None unless it is a long JSON object. Bodies share items, which nobody may change."""
    if len(content) < _WORTHWHILE_BYTES or not content.startswith(b"{"):
        return None
    earlier = next((each for each in tuple(_recent) if content.startswith(each.start)), None)
    short = content
    if earlier is not None:
        rest = content[len(earlier.start) :]
        short = b'%s"%s"%s' % (earlier.start[: earlier.list_begins], _MARK.encode(), rest)
    try:
        raw = {name: bytes(value) for name, value in _raw_fields(short).items()}
        known = next((each.others for each in (earlier, *_recent) if each), {})
        body = {
            name: known[name][1] if name in known and known[name][0] == data else _decode(data)
            for name, data in raw.items()
        }
    except (ValueError, RecursionError):
        return None
    field = next((name for name in _FIELDS if type(body.get(name)) is list and body[name]), None)
    if earlier is not None:
        if field != earlier.field or body[field][0] != _MARK:
            return None
        body[field] = earlier.items + body[field][1:]
    if field is not None:
        listed = raw.pop(field)[:-1].rstrip()  # Without the bracket that closes it.
        begins = short.find(listed)
        ends = len(content) - (len(short) - begins - len(listed))
        others = [each for each in _recent if each is not earlier][: _REMEMBERED - 1]
        fields = {name: (data, body[name]) for name, data in raw.items()}
        _recent[:] = [_Earlier(content[:ends], begins + 1, field, body[field], fields), *others]
    return body
