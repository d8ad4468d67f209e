"""What a request asks for: its catalog, its parameters and its body, each checked."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from starlette.requests import ClientDisconnect, Request

from unspool.catalog.api import run_filter
from unspool.catalog.base import Catalog, RunFilter
from unspool.model.errors import UnspoolError
from unspool.model.wording import size
from unspool.server.replies import Refusal

DEFAULT_LIMIT = 100
_UPLOAD_PATIENCE_S = 120


def catalog_of(request: Request) -> Catalog:
    catalog: Catalog = request.app.state.catalog
    return catalog


def text(request: Request, name: str) -> str | None:
    return request.query_params.get(name) or None


def required(request: Request, name: str) -> str:
    if (found := text(request, name)) is None:
        raise UnspoolError(f"the parameter `{name}` is missing", hint=f"add `?{name}=...`")
    return found


def number(request: Request, name: str, default: int) -> int:
    found = text(request, name) or str(default)
    if not (found.isascii() and found.isdecimal() and len(found) < 10):
        raise UnspoolError(f"`{name}` is not a whole number", hint="give 0 to 999999999")
    return int(found)


def filter_of(request: Request) -> RunFilter:
    pairs = (pair.partition("=") for pair in request.query_params.getlist("meta"))
    status, group, name, since, words, query = (
        text(request, name) for name in ("status", "group", "name", "since", "q", "query")
    )
    meta = {key: value for key, _, value in pairs}
    where = run_filter(status, group, name, meta, since, words, query)
    return replace(where, partial=text(request, "partial") in ("1", "true"))


async def body(request: Request, what: str, most_bytes: int) -> bytearray:
    too_large = Refusal(413, f"{what} may have {size(most_bytes)} at most")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    found = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_PATIENCE_S):
            async for block in request.stream():
                found += block
                if len(found) > most_bytes:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "the upload did not arrive whole") from None
    return found
