"""Requests through the standard library's `urllib.request`."""

from __future__ import annotations

from functools import partial
from typing import Any

from unspool.calls.http import transport
from unspool.calls.http.changed_calls import changed
from unspool.calls.http.routing import begin_in_process
from unspool.hooks.hook import Custom
from unspool.hooks.http import http_client


def _open(original: Any) -> Any:
    def do_open(handler: Any, http_class: Any, req: Any, *args: Any, **options: Any) -> Any:
        if new := changed(
            req.get_method(), req.selector, partial(http_client.content_of, req.data)
        ):
            req.selector, req.data = new
            req.add_unredirected_header("Content-length", str(len(req.data)))
        live = partial(original, handler, http_class, req, *args, **options)
        body = partial(http_client.content_of, req.data)
        exchange = begin_in_process(req.get_method(), req.full_url, req.header_items(), body)
        if exchange is None:
            return live()
        response = transport.send(exchange, live, partial(_served, req))
        exchange.respond(response.status, response.headers)
        if exchange.keeps_body:
            http_client.watch(response, exchange)
        return response

    return do_open


def _served(request: Any, answer: Any) -> Any:
    response: Any = http_client.served(answer, request.get_method())
    response.url, response.msg = request.get_full_url(), response.reason  # As `do_open` does.
    return response


HOOKS = [Custom("urllib.request:AbstractHTTPHandler.do_open", _open, required=True)]
