"""google-genai: the functions that it calls by itself. Its model calls pass the HTTP seam."""

from __future__ import annotations

from functools import partial
from typing import Any

from unspool.adapter import Call, Held, Hooked, Scope, Seen, Tool, given
from unspool.adapter.spans import enclosing_span, name_of

_OURS: dict[str, Any] = {"framework": "google_genai"}
_CALLS = [
    *("models:Models.generate_content", "models:AsyncModels.generate_content"),
    *("chats:Chat.send_message", "chats:AsyncChat.send_message"),
    *("models:Models.generate_content_stream", "chats:Chat.send_message_stream"),
]
_INVOKE = "google.genai._extra_utils:invoke_function_from_dict_args"


def _one_run(name: str, c: Call) -> Seen | None:
    """After `init()`, a call that runs functions is one run, not one for each of its requests."""
    config = given(c, "config") or getattr(c.self, "_config", None)
    tools = config.get("tools") if isinstance(config, dict) else getattr(config, "tools", None)
    is_top_level = enclosing_span() is None
    return Seen(name) if tools and is_top_level else None


def _tool(c: Call) -> Seen:
    function = c.function_to_invoke.__wrapped__
    return Seen(name_of(function), c.args, function=function)


def _swap(c: Call, hooked: Hooked) -> None:
    """Around the function itself: the client rewords its exception, and the model reads that."""
    c.function_to_invoke = hooked(c.function_to_invoke)


HOOKS = [
    *(
        Scope(f"google.genai.{call}", "custom", partial(_one_run, call.partition(".")[2]), **_OURS)
        for call in _CALLS
    ),
    Held(Tool([_INVOKE, f"{_INVOKE}_async"], _tool, **_OURS), _swap),
]
