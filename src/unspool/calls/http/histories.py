"""Parse only what is new in a request that repeats an earlier one's history."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

from unspool.providers.loose import parsed

_WORTHWHILE_BYTES = 32_000
_REMEMBERED = 4
_FIELDS = ("messages", "input", "contents")
# It takes the place of the items that are known.
_MARK = "unspool: the items so far"
_raw_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class _Earlier(NamedTuple):
    """`start` is a body up to the end of the last of the `items` in its `field`."""

    start: bytes
    list_begins: int
    field: str
    items: list[Any]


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
        body, raw = parsed(short.decode()), _raw_fields(short)
    except (ValueError, RecursionError):
        return None
    field = next((name for name in _FIELDS if type(body.get(name)) is list and body[name]), None)
    if earlier is not None:
        if field != earlier.field or body[field][0] != _MARK:
            return None
        body[field] = earlier.items + body[field][1:]
    if field is not None:
        listed = bytes(raw[field])[:-1].rstrip()  # Without the bracket that closes it.
        begins = short.find(listed)
        ends = len(content) - (len(short) - begins - len(listed))
        others = [each for each in _recent if each is not earlier][: _REMEMBERED - 1]
        _recent[:] = [_Earlier(content[:ends], begins + 1, field, body[field]), *others]
    return body
