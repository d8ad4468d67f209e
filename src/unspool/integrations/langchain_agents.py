"""What `create_agent` tells no callback: that a structured output failed its validation."""

from __future__ import annotations

import sys
from typing import Any

from unspool.integrations.patching import wrap
from unspool.recorder.notes import note


def install() -> None:
    wrap(sys.modules["langchain.agents.factory"], "_handle_structured_output_error", _invalid)


def _invalid(original: Any) -> Any:
    def handle(exception: Exception, *args: Any, **kwargs: Any) -> Any:
        note("validation", ok=False, error=str(exception), name="output")
        return original(exception, *args, **kwargs)

    return handle
