"""Other people's integrations, which their packages list as entry points."""

from __future__ import annotations

import os
import sys

from unspool.hooks.integration import Integration
from unspool.recorder.faults import warn_once

GROUP = "unspool.integrations"


def plugins() -> list[Integration]:
    if not any(map(_lists_one, sys.path)):
        return []
    from importlib.metadata import entry_points

    found = []
    for point in entry_points(group=GROUP):
        try:
            if not isinstance(integration := point.load(), Integration):
                raise TypeError(f"{point.value} is no Integration")
            found.append(integration)
        except Exception as error:
            warn_once(f"cannot load the integration `{point.name}` from {point.value}", error)
    return found


def _lists_one(folder: str) -> bool:
    """`importlib.metadata` would add tens of milliseconds to the start of every program."""
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ()
    for name in names:
        path = f"{folder}/{name}/entry_points.txt"
        if name.endswith((".dist-info", ".egg-info")) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                if GROUP.encode() in file.read():
                    return True
    return False
