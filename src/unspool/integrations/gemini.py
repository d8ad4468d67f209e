"""google-genai: the functions that it calls by itself. Its model calls pass the HTTP seam."""

from __future__ import annotations

from functools import partial, wraps
from typing import Any

from unspool.integrations.patching import wrap
from unspool.playback import boundary
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.decorators import name_of, recording
from unspool.recorder.spans import OpenSpan, start

FRAMEWORK = {"framework": "google_genai"}


def install() -> None:
    from google.genai import _extra_utils, chats, models

    for owner in (models.Models, models.AsyncModels):
        wrap(owner, "generate_content", _one_run)
    for owner in (chats.Chat, chats.AsyncChat):
        wrap(owner, "send_message", _one_run)
    wrap(models.Models, "generate_content_stream", _one_run)
    wrap(chats.Chat, "send_message_stream", _one_run)
    wrap(_extra_utils, "invoke_function_from_dict_args", partial(_invoke, boundary.call))
    wrap(_extra_utils, "invoke_function_from_dict_args_async", partial(_invoke, boundary.acall))


def _one_run(original: Any) -> Any:
    """After `init()`, a call that runs functions is one run, not one for each of its requests."""

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> OpenSpan | None:
        config = kwargs.get("config") or getattr(args[0], "_config", None)
        tools = config.get("tools") if isinstance(config, dict) else getattr(config, "tools", None)
        if not tools or current() or process.inherited():
            return None
        return start("custom", original.__name__, attrs=FRAMEWORK)

    return recording(original, begin)


def _invoke(through: Any, original: Any) -> Any:
    def invoke(args: Any, function_to_invoke: Any) -> Any:
        # Around the function itself: the client rewords its exception, and the model reads that.
        @wraps(function_to_invoke)
        def tool(**converted: Any) -> Any:
            span = start("tool", name_of(function_to_invoke), args, FRAMEWORK)
            return through(span, partial(function_to_invoke, **converted))

        return original(args, tool)

    return invoke
