"""The bytes of an HTTP body: how many are kept, how they are unpacked, and in what form."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable
from typing import Any

from unspool.providers.loose import parsed

MAX_BODY_BYTES = 60_000_000  # Below the recorder's limit for one value.
# A client that asks for one of these codings has imported a module that reads it.
_CODECS = {
    "br": {"brotli": "Decompressor", "brotlicffi": "Decompressor"},
    "zstd": {"compression.zstd": "ZstdDecompressor", "backports.zstd": "ZstdDecompressor"},
}

Decompress = Callable[[bytes], bytes]


def decompressor_for(encoding: str) -> Decompress:
    """A function that takes a body piece by piece. Raises `LookupError` for an unknown coding."""
    encoding = encoding.strip().lower()
    if encoding in ("", "identity"):
        return bytes
    if encoding in ("gzip", "x-gzip", "deflate"):
        return _Inflater()
    for name, kind in _CODECS.get(encoding, {}).items():
        if module := sys.modules.get(name):
            codec = getattr(module, kind)()
            return getattr(codec, "process", None) or codec.decompress  # type: ignore[no-any-return]
    if encoding == "zstd" and (module := sys.modules.get("zstandard")):
        return module.ZstdDecompressor().decompressobj().decompress  # type: ignore[no-any-return]
    raise LookupError(f"the content encoding `{encoding}` cannot be read")


class _Inflater:
    """A gzip body may have several members, and a deflate one may lack its header."""

    def __init__(self) -> None:
        self._member: Any = None

    def __call__(self, data: bytes) -> bytes:
        out, size = [], 0
        while data and size <= MAX_BODY_BYTES:
            if self._member is None or self._member.eof:
                has_header = data[0] == 0x1F or data[0] & 0x0F == zlib.DEFLATED
                self._member = zlib.decompressobj(47 if has_header else -15)
            out.append(self._member.decompress(data, MAX_BODY_BYTES + 1))
            data, size = self._member.unused_data, size + len(out[-1])
        return b"".join(out)


def value_of(content: bytes) -> Any:
    """A response as it is kept: a JSON object or list, else text, else the bytes."""
    try:
        text = content.decode()
    except UnicodeError:
        return content
    found = parsed(text)
    return found if isinstance(found, dict | list) else text
