"""An HTTP request in no library's terms, and its body as a value that can be kept and compared."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from unspool.calls.http import bodies
from unspool.calls.http.gateway_link import launchers_link
from unspool.calls.http.histories import parsed_body
from unspool.providers.hosts import MODEL_HEADER, TRACE_UPLOAD
from unspool.providers.loose import parsed
from unspool.recorder.faults import shielded

Body = bytes | Callable[[], bytes | None] | None

UNREAD = {"unread": True}
_DEFAULT_PORTS = {"http": 80, "https": 443}
# What signs a request differs each time, or in a replay, and does not change the answer.
_SIGNING = re.compile(r"(?i)x-(amz|goog)-.*|(api[-_]?)?key|sig(nature)?|(access_)?token")


class Request:
    """`body` is the bytes that are sent, None for a stream that only the client may read, or a
    function that gives either. It is called only for a request whose body may be kept.
    `connects` is false where the answer comes from this process, as a mock's does.
    An address at the gateway is read as the one behind it.
    """

    at_gateway = False  # The gateway records it, and not a hook in the program.
    attrs: Mapping[str, Any] = {}  # What the gateway knows more, for the span of a model call.

    def __init__(
        self,
        method: str,
        url: str,
        headers: Any = (),
        body: Body = b"",
        *,
        connects: bool = True,
    ) -> None:
        self.method, self.connects, self.is_cut = method.upper(), connects, False
        link = launchers_link()
        upstream = link.upstream_of(url) if link else None
        self._gateway, url = link if upstream else None, upstream or url
        self._body, self.headers = body, lowered(headers)
        self.hostname, self.port, self.host, self.path, self._query, self.has_query = _parts(url)

    def claim(self) -> None:
        """Call it before the request is sent, so that no gateway records it a second time."""
        if self._gateway is not None:
            with shielded("telling the gateway of a request"):
                self._gateway.claim(self.method, self.path, self.value)

    @property
    def uploads_traces(self) -> bool:
        return self.path.endswith(TRACE_UPLOAD)

    @cached_property
    def query(self) -> dict[str, Any]:
        pairs = parse_qsl(self._query, keep_blank_values=True)
        return _fields((name, value) for name, value in pairs if not _SIGNING.fullmatch(name))

    @cached_property
    def content(self) -> bytes | None:
        content = self._body() if callable(self._body) else self._body
        self.is_cut = content is not None and len(content) > bodies.MAX_BODY_BYTES
        return None if self.is_cut else content

    @property
    def json_content(self) -> bytes:
        """Empty for a form, so that no upload is read into memory for nothing."""
        is_form = self.headers.get("content-type", "").lower().startswith("multipart/")
        return b"" if is_form else self.content or b""

    @cached_property
    def value(self) -> Any:
        """JSON, the fields of a form, or text. A file is told by its size and digest."""
        value = self._parsed()
        if MODEL_HEADER in self.headers and isinstance(value, dict):
            from unspool.providers.vercel_gateway import with_headers

            return with_headers(value, self.headers)
        return value

    def _parsed(self) -> Any:
        if (content := self.content) is None:
            return dict(UNREAD)
        kind = self.headers.get("content-type", "")
        if encoding := self.headers.get("content-encoding"):
            try:
                content = bodies.decompressor_for(encoding)(content)
            except Exception:
                return _described(content)
        if kind.lower().startswith("multipart/"):
            return _form(kind, content) or _described(content)
        if (body := parsed_body(content)) is not None:
            return body
        try:
            text = content.decode("utf-8-sig")
        except UnicodeError:
            return _described(content)
        # urllib gives this type to any body whose program states none.
        if "x-www-form-urlencoded" in kind and text[:1] not in "{[":
            return _fields(parse_qsl(text, keep_blank_values=True))
        return parsed(text)


@lru_cache(maxsize=32)
def _parts(address: str) -> tuple[str, int | None, str, str, str, bool]:
    url = urlsplit(address)
    hostname, usual = url.hostname or "", _DEFAULT_PORTS.get(url.scheme)
    name, port = f"[{hostname}]" if ":" in hostname else hostname, url.port or usual
    host = name if port == usual else f"{name}:{port}"
    return (
        hostname,
        port,
        host,
        unquote(url.path) or "/",
        url.query,
        bool(url.query or url.password),
    )


def lowered(headers: Any) -> dict[str, str]:
    """Any library's headers, or a list of pairs, by their names in lower case."""
    pairs = headers.items() if hasattr(headers, "items") else headers or ()
    words = list(chain.from_iterable(pairs))
    if (kinds := set(map(type, words))) != {str}:
        joined = b"\0".join(words) if kinds == {bytes} else b""
        words = _text(joined).split("\0") if joined else list(map(_text, words))
    return dict(zip(map(str.lower, words[::2]), words[1::2], strict=False))


def _text(value: Any) -> str:
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeError:
        return value.decode("latin-1")


def _fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def _form(content_type: str, content: bytes) -> dict[str, Any]:
    """Without its boundary, which is random."""
    from email.message import Message
    from email.parser import BytesHeaderParser
    from email.policy import HTTP

    whole = Message()
    whole["content-type"] = content_type
    fields: list[tuple[str, Any]] = []
    for part in (b"\r\n" + content).split(f"\r\n--{whole.get_boundary()}".encode())[1:-1]:
        head, _, data = part.partition(b"\r\n\r\n")
        headers = BytesHeaderParser(policy=HTTP).parsebytes(head.lstrip())
        name = str(headers.get_param("name", "", "content-disposition"))
        if headers.get_filename() is None:
            fields.append((name, data.decode(errors="replace")))
        else:  # Its name is often that of a temporary file.
            fields.append((name, {"media_type": headers.get_content_type(), **_described(data)}))
    return _fields(fields)


def _described(data: bytes) -> dict[str, Any]:
    from hashlib import sha256

    return {"bytes": len(data), "sha256": sha256(data).hexdigest()}
