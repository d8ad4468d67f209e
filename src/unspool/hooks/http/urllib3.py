"""Requests through `urllib3`, and so through `requests` and botocore."""

from __future__ import annotations

import sys
from functools import partial
from http.client import HTTPResponse
from typing import Any

from unspool.calls.http import transport
from unspool.calls.http.changed_calls import changed, without_length
from unspool.calls.http.routing import begin_in_process
from unspool.hooks.hook import Custom
from unspool.hooks.http import http_client


def _urlopen(original: Any) -> Any:
    def urlopen(pool: Any, method: str, url: str, *args: Any, **options: Any) -> Any:
        given = dict(zip(("body", "headers"), args, strict=False), **options)
        body = partial(http_client.content_of, given.get("body"))
        headers = given.get("headers") or pool.headers
        if len(args) <= 2 and (new := changed(method, url, body)):
            url, args, body = new[0], (), partial(bytes, new[1])
            options = given | {"body": new[1], "headers": without_length(headers)}
        live = partial(original, pool, method, url, *args, **options)
        if (exchange := begin_in_process(method, _address(pool, url), headers, body)) is None:
            return live()
        response = transport.send(exchange, live, partial(_served, method, url, options))
        is_read = options.get("preload_content", True)
        exchange.respond(
            response.status, response.headers, decoded=is_read and response.decode_content
        )
        if is_read:
            exchange.feed(response._body or b"")
            exchange.close(exhausted=True)
        elif exchange.keeps_body and isinstance(response._fp, HTTPResponse):
            http_client.watch(response._fp, exchange)
        else:
            exchange.close()
        return response

    return urlopen


def _address(pool: Any, url: str) -> str:
    if not url.startswith("/"):  # A proxy is given the whole of it.
        return url
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    return f"{pool.scheme}://{host}:{pool.port or ''}{url}"


def _served(method: str, url: str, options: dict[str, Any], answer: Any) -> Any:
    beneath = http_client.served(answer, method)
    return sys.modules["urllib3.response"].HTTPResponse(
        beneath,
        headers=beneath.headers.items(),
        status=beneath.status,
        version=beneath.version,
        reason=beneath.reason,
        preload_content=options.get("preload_content", True),
        decode_content=options.get("decode_content", True),
        original_response=beneath,
        request_method=method,
        request_url=url,
    )


HOOKS = [Custom("urllib3.connectionpool:HTTPConnectionPool.urlopen", _urlopen, required=True)]
