"""Who may ask: every request passes the checks of Host, Origin, token and secret here."""

from __future__ import annotations

import hmac
import re
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from typing import Protocol
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unspool.model.errors import UnspoolError
from unspool.recorder.scores import local_author
from unspool.remote.scores import PUSH_SCORES_PATH, SCORES_PATH
from unspool.server.answers import Session
from unspool.server.replies import Refusal, error_reply, json_reply
from unspool.views.inspector.html import content_policy

READ, WRITE, SCORE = "read", "write", "score"
SESSION_PATH = "/api/session"
EXPERIMENTS_PATH = "/api/experiments"
# These carry no data. Every other path needs a token, on a server that has any.
PUBLIC_PATHS = ("/", "/healthz", "/readyz")
_COOKIE = "unspool_token"
# Not a cookie, which a browser would also send to every other port of this machine.
_SECRET_HEADER = "unspool-secret"
_HEADERS = {
    "Content-Security-Policy": content_policy(*["'self'"] * 3) + "; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Tokens(Protocol):
    def rights(self, token: str) -> Collection[str]:
        """Any of `READ`, `WRITE` and `SCORE`. It is called in a worker thread, and may block."""

    def name(self, token: str) -> str | None:
        """Whose token it is; None if many share it."""


class SharedToken:
    """One token that may do everything."""

    def __init__(self, token: str) -> None:
        if len(token) < 12 or not (token.isascii() and token.isprintable()) or " " in token:
            raise UnspoolError(
                "a token needs 12 or more ASCII characters, and no space",
                hint="make one with `python -c 'import secrets; print(secrets.token_urlsafe())'`",
            )
        self._token = token.encode()

    def rights(self, token: str) -> Collection[str]:
        return (READ, WRITE, SCORE) if hmac.compare_digest(token.encode(), self._token) else ()

    def name(self, token: str) -> None:
        return None


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost" or host.lower().endswith(".localhost")


class AccessCheck:
    """Middleware. Without tokens, it answers only requests that are addressed to this machine."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer, request = self._app, Request(scope)
        try:
            _check_address(request)
            if not _is_public(request):
                _check_origin(request)
                await check_token(request)
                _check_secret(request)
        except UnspoolError as error:
            answer = error_reply(error)
        await answer(scope, receive, send_with_headers)


def _is_public(request: Request) -> bool:
    path = request.scope["path"]
    return request.method in ("GET", "HEAD") and (
        path in PUBLIC_PATHS or path.startswith("/static/")
    )


def _check_address(request: Request) -> None:
    """A hostile site can point its own name at 127.0.0.1, but the Host header then shows it."""
    if request.app.state.tokens is not None:
        return
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or ""):
            return
    raise Refusal(
        403,
        "this inspector answers only at localhost and 127.0.0.1",
        hint="to reach it under another name, start it with a token",
    )


def _check_origin(request: Request) -> None:
    headers = request.headers
    origin = headers.get("origin")
    foreign = origin is not None and origin.partition("://")[2] != headers.get("host")
    if foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise Refusal(403, "requests from other sites are refused")


def _has_secret(request: Request) -> bool:
    secret, given = request.app.state.secret, request.headers.get(_SECRET_HEADER, "")
    return secret is not None and hmac.compare_digest(given.encode(), secret.encode())


def _check_secret(request: Request) -> None:
    if request.scope["path"].startswith(EXPERIMENTS_PATH) and not _has_secret(request):
        hint = "open the link that `unspool serve` has printed on your own machine"
        raise Refusal(
            403, "only the person who started an inspector may experiment in it", hint=hint
        )


def _token_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    return request.cookies.get(_cookie_name(request)) or request.cookies.get(_COOKIE, "")


def _cookie_name(request: Request) -> str:
    """A browser keeps one cookie of a name for all ports of a host, so the name has the port."""
    port = re.search(r":([0-9]{1,5})$", request.headers.get("host", ""))
    return f"{_COOKIE}_{port[1] if port else 'default'}"


def token_name(request: Request) -> str | None:
    """The author of the request's scores, where tokens have names. It may block."""
    tokens: Tokens | None = request.app.state.tokens
    return tokens.name(_token_of(request)) if tokens else None


def _needed_right(request: Request) -> str:
    path = request.scope["path"]
    if request.method in ("GET", "HEAD") or path == SESSION_PATH:
        return READ
    return SCORE if path in (SCORES_PATH, PUSH_SCORES_PATH) else WRITE


async def check_token(request: Request) -> None:
    tokens: Tokens | None = request.app.state.tokens
    # Somebody whose token has been revoked can still sign out.
    if tokens is None or (request.method, request.scope["path"]) == ("DELETE", SESSION_PATH):
        return
    needed, token = _needed_right(request), _token_of(request)
    rights = await run_in_threadpool(tokens.rights, token) if token else ()
    if not rights:
        problem = "this token is unknown or revoked" if token else "this server needs a token"
        hint = "send it as `Authorization: Bearer TOKEN`, or set UNSPOOL_TOKEN"
        raise Refusal(401, problem, hint=hint, headers={"WWW-Authenticate": "Bearer"})
    if needed not in rights:
        hint = f"use a token that may {needed}: `unspool token create NAME --{needed}`"
        raise Refusal(403, f"this token may not {needed}", hint=hint)


def session(request: Request) -> Response:
    """GET says what the caller may do. POST keeps its token in a cookie, and DELETE drops that."""
    if request.method == "DELETE":
        return _signed_out(request)
    tokens: Tokens | None = request.app.state.tokens
    may_score = tokens is None or SCORE in tokens.rights(_token_of(request))
    found: Session = {
        "signed_in": True,
        "may_sign_out": tokens is not None,
        "may_score": may_score,
        "author": (token_name(request) or local_author()) if may_score else None,
        "has_experiments": request.app.state.secret is not None,
        "may_experiment": _has_secret(request),
    }
    reply = json_reply(found)
    if request.method == "POST" and tokens is not None:
        name, token = _cookie_name(request), _token_of(request)
        reply.set_cookie(name, token, secure=_is_https(request), httponly=True, samesite="strict")
    return reply


def _signed_out(request: Request) -> Response:
    found: Session = {
        "signed_in": request.app.state.tokens is None,
        "may_sign_out": False,
        "may_score": False,
        "author": None,
        "has_experiments": False,
        "may_experiment": False,
    }
    reply = json_reply(found)
    for name in (_cookie_name(request), _COOKIE):
        reply.delete_cookie(name, secure=_is_https(request), httponly=True, samesite="strict")
    return reply


def _is_https(request: Request) -> bool:
    """A proxy may have ended TLS, so only the browser knows."""
    return request.headers.get("origin", "").startswith("https:")
