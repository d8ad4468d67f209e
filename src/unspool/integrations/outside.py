"""What a program takes from outside with no framework: typed lines, and connections."""

from __future__ import annotations

import builtins
import sys
from typing import Any

from unspool.integrations.patching import when_imported, wrap
from unspool.playback import boundary, network


def install() -> None:
    wrap(builtins, "input", _input)
    when_imported("socket", network.watch)


def _input(original: Any) -> Any:
    def input(*prompt: Any) -> Any:
        if prompt and boundary.replaying():
            sys.stdout.write(str(prompt[0]))
            prompt = ()
        return boundary.read("input", None, lambda: original(*prompt))

    return input
