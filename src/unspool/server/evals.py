"""The routes that read evals. None of them starts one."""

from __future__ import annotations

from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from unspool.catalog.evals import eval_in, evals_in
from unspool.server.parameters import catalog_of, number, text
from unspool.server.replies import json_reply

_LISTED = 50


def _list(request: Request) -> Response:
    found = evals_in(catalog_of(request), number(request, "limit", _LISTED), text(request, "suite"))
    return json_reply([replace(one, cases=[]).to_json() for one in found])


def _one(request: Request) -> Response:
    return json_reply(eval_in(catalog_of(request), request.path_params["eval"]).to_json())


ROUTES = [Route("/api/evals", _list), Route("/api/evals/{eval}", _one)]
