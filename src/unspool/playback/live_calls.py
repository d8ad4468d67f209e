"""What a live model call could do to the world, beyond giving an answer."""

from __future__ import annotations

import shlex
from typing import Any

from unspool.model.text import one_line
from unspool.playback.plan import Plan
from unspool.providers.loose import obj, objects

# These only count the tokens of a prompt.
_COUNTING = ("/count_tokens", ":countTokens", "/input_tokens", "/tokenize", "/count-tokens")


def only_counts(path: str) -> bool:
    return path.rstrip("/").endswith(_COUNTING)


def why_not_sent(plan: Plan, label: str, body: dict[str, Any]) -> str | None:
    """The provider acts on some requests by itself, where no replay can stop it."""
    if plan.live_tools:
        return None
    if kept := body.get("conversation"):
        name = one_line(obj(kept).get("id") or kept, 60)
        return (
            f"{label} would add to the conversation {name}, which the provider keeps; "
            "--live-tools lets it"
        )
    servers = [
        tool for tool in objects(body.get("tools")) if tool.get("type") in ("mcp", "mcp_server")
    ]
    for server in [*servers, *objects(body.get("mcp_servers"))] if plan.holds_tools else ():
        name = one_line(server.get("server_label") or server.get("name") or "mcp", 60)
        if not plan.runs_live(name):
            return (
                f"{label} lets the provider run the tools of {name}; "
                f"--live-tool {shlex.quote(name)} allows that"
            )
    return None
