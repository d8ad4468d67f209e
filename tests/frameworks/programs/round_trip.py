"""python round_trip.py PROGRAM: the conformance test, on that program's `main`."""

import importlib
import os
import sys
import urllib.request
from pathlib import Path

from unspool.testing import round_trip


def effects():
    with urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/_calls") as counts:
        return counts.read(), Path(os.environ["EFFECTS_LOG"]).read_text()


round_trip(importlib.import_module(sys.argv[1]).main, effects=effects)
