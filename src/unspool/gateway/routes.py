"""Which variables are pointed at a gateway, and where it then sends what arrives."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from unspool.calls.http.gateway_link import Link
from unspool.calls.places import LOOPBACK

ANTHROPIC = "https://api.anthropic.com"
OPENAI = "https://api.openai.com/v1"
# Each with the address that its clients use without it. One with none counts only if it is set.
VARIABLES = {
    "OPENAI_BASE_URL": OPENAI,
    "ANTHROPIC_BASE_URL": ANTHROPIC,
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
    **dict.fromkeys(("OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT", "GOOGLE_VERTEX_BASE_URL"), ""),
    **dict.fromkeys(("ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL"), ""),
    **dict.fromkeys(("GROQ_BASE_URL", "OPENROUTER_BASE_URL", "OLLAMA_HOST"), ""),
}


class Entrance(NamedTuple):
    """`urls` are what takes the place of each upstream, by its name."""

    listener: socket.socket
    link: Link
    urls: dict[str, str]


def upstreams_in(env: Mapping[str, str]) -> dict[str, str]:
    found = {name: env.get(name, "").strip() or usual for name, usual in VARIABLES.items()}
    if (host := found["OLLAMA_HOST"]) and "://" not in host:  # As Ollama's clients read it.
        name, slash, path = host.partition("/")
        has_port = name.rpartition(":")[2].isdecimal()
        found["OLLAMA_HOST"] = f"http://{name}{'' if has_port else ':11434'}{slash}{path}"
    return {name: url for name, url in found.items() if url}


def open_entrance(upstreams: Mapping[str, str], env: Mapping[str, str], claims: str) -> Entrance:
    """Connections wait from now on, until a gateway serves them."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    base = f"http://127.0.0.1:{listener.getsockname()[1]}/{os.urandom(16).hex()}"
    origins, urls = {}, {}
    for name, url in upstreams.items():
        if parts := _reachable(url, env):
            origins[name.lower()] = f"{parts.scheme}://{parts.netloc}"
            urls[name] = f"{base}/{name.lower()}{parts.path}"
    return Entrance(listener, Link(base, origins, claims), urls)


def _reachable(url: str, env: Mapping[str, str]) -> SplitResult | None:
    """None where the gateway would not do what the client does. That one is then left alone."""
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not parts.query and not parts.username
        proxy = proxy_for(parts, env) if is_plain else None
    except ValueError:
        return None
    schemes = {parts.scheme, proxy.scheme if proxy else "http"}
    return parts if is_plain and schemes <= {"http", "https"} else None


def _setting(env: Mapping[str, str], name: str) -> str:
    return env.get(name) or env.get(name.upper(), "")


def proxy_for(origin: SplitResult, env: Mapping[str, str]) -> SplitResult | None:
    proxy = _setting(env, f"{origin.scheme}_proxy") or _setting(env, "all_proxy")
    if not proxy or origin.hostname in LOOPBACK:
        return None
    import urllib.request

    is_exempt = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    if is_exempt(origin.netloc, {"no": _setting(env, "no_proxy")}):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def past_the_proxy(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep a client from asking its proxy for the gateway."""
    exempt = _setting(env, "no_proxy")
    has_proxy = any(_setting(env, f"{scheme}_proxy") for scheme in ("http", "https", "all"))
    if not has_proxy or {"*", "127.0.0.1"} & set(exempt.replace(" ", "").split(",")):
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))
