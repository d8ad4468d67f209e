"""google-genai: the functions that it calls by itself. Its model calls pass the HTTP seam."""

from __future__ import annotations

from functools import partial, wraps
from typing import Any

from unspool.integrations.patching import wrap
from unspool.playback import boundary
from unspool.recorder.decorators import name_of
from unspool.recorder.spans import start

FRAMEWORK = {"framework": "google_genai"}


def install() -> None:
    from google.genai import _extra_utils

    wrap(_extra_utils, "invoke_function_from_dict_args", partial(_invoke, boundary.call))
    wrap(_extra_utils, "invoke_function_from_dict_args_async", partial(_invoke, boundary.acall))


def _invoke(through: Any, original: Any) -> Any:
    def invoke(args: Any, function_to_invoke: Any) -> Any:
        # Around the function itself: the client rewords its exception, and the model reads that.
        @wraps(function_to_invoke)
        def tool(**converted: Any) -> Any:
            span = start("tool", name_of(function_to_invoke), args, FRAMEWORK)
            return through(span, partial(function_to_invoke, **converted))

        return original(args, tool)

    return invoke
