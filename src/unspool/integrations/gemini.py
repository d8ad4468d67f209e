"""google-genai: the functions that it calls by itself. Its model calls pass the HTTP seam."""

from __future__ import annotations

from functools import partial, wraps
from typing import Any

from unspool.calls import outside
from unspool.calls.arguments import Call, given
from unspool.calls.traced import name_of
from unspool.hooks.kinds import Scope, Watch
from unspool.hooks.seen import Seen
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.start import start
from unspool.values.changes import watching_owner

FRAMEWORK = {"framework": "google_genai"}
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
    is_top_level = not (current() or process.inherited())
    return Seen(name, attrs=FRAMEWORK) if tools and is_top_level else None


def _invoke(through: Any, c: Call) -> None:
    """Around the function itself: the client rewords its exception, and the model reads that."""
    function, asked = c.function_to_invoke, c.args

    @wraps(function)
    def tool(**converted: Any) -> Any:
        span = start("tool", name_of(function), asked, FRAMEWORK)
        return through(span, partial(function, **converted), watched=watching_owner(function))

    c.function_to_invoke = tool


HOOKS = [
    *(
        Scope(f"google.genai.{call}", "custom", partial(_one_run, call.partition(".")[2]))
        for call in _CALLS
    ),
    Watch(_INVOKE, partial(_invoke, outside.call), required=True),
    Watch(f"{_INVOKE}_async", partial(_invoke, outside.acall), required=True),
]
