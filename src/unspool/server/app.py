"""The web application: the inspector's files, the API and the live stream, behind one guard."""

from __future__ import annotations

import secrets
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from unspool.catalog.base import Catalog
from unspool.catalog.local.catalog import LocalCatalog
from unspool.catalog.local.kept import KeptRuns
from unspool.model.errors import UnspoolError
from unspool.server import api, evals, experiments, otlp, queries, scores
from unspool.server.access import SESSION_PATH, AccessCheck, Tokens, session
from unspool.server.jobs import Jobs
from unspool.server.live import Hub, live
from unspool.server.replies import Refusal, error_reply
from unspool.server.team import team_routes
from unspool.server.viewed_runs import ViewedRuns
from unspool.views.inspector.html import STATIC


def create_app(
    catalog: Catalog, tokens: Tokens | None = None, routes: Sequence[BaseRoute] = ()
) -> Starlette:
    """A route finds the catalog at `request.app.state.catalog`, and may raise `UnspoolError`."""
    app = Starlette(
        routes=[
            *routes,
            *queries.ROUTES,
            *api.ROUTES,
            *scores.ROUTES,
            *evals.ROUTES,
            *experiments.ROUTES,
            *otlp.ROUTES,
            *team_routes(catalog),
            Route("/api/live", live),
            Route(SESSION_PATH, session, methods=["GET", "POST", "DELETE"]),
            Route("/", _page),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(AccessCheck)],
        exception_handlers=dict.fromkeys((UnspoolError, HTTPException, OSError), _refused),
    )
    # A token lets somebody read the store, and nothing of the project around it.
    if tokens is None and isinstance(catalog, LocalCatalog):
        catalog.kept = KeptRuns(catalog)
    app.state.catalog, app.state.tokens = catalog, tokens
    # Whoever has the secret may spend money and start programs, so a team's server has none.
    app.state.secret = None if tokens else secrets.token_urlsafe(24)
    app.state.jobs = Jobs()
    app.state.runs = ViewedRuns(catalog)
    app.state.hub = Hub(catalog, app.state.runs)
    return app


async def _page(request: Request) -> Response:
    return FileResponse(STATIC / "index.html")


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Refusal(error.status_code, error.detail.lower(), headers=error.headers)
    elif not isinstance(error, UnspoolError):
        error = Refusal(500, f"the store cannot be read: {error}")
    return error_reply(error)
