"""Give `random` and `tempfile` the run's seeds. Whatever asks the system for its bytes is left."""

from __future__ import annotations

import os
import sys
from typing import Any

from unspool.calls import random_state, seeds
from unspool.calls.taping import around_tools
from unspool.hooks.hook import Custom, Setup
from unspool.recorder import process


def _seed(original: Any) -> Any:
    def seed(self: Any, a: Any = None, *args: Any, **kwargs: Any) -> Any:
        if a is None:  # Each file has its own count, as a library may be imported sooner or later.
            caller = sys._getframe(1)
            caller = (caller.f_back if caller.f_globals is original.__globals__ else None) or caller
            a = seeds.next_seed(os.path.basename(caller.f_code.co_filename))
        return original(self, a, *args, **kwargs)

    return seed


def _begin(shared: Any) -> None:
    vars(sys.modules["random"])["seed"] = shared.seed
    if root := process.inherited():
        seeds.begin(root)
        around_tools.append(random_state.around_tool)


def _for_names(original: Any) -> Any:
    """A temporary file's name reaches commands and prompts."""

    def rng(self: Any) -> Any:
        is_for_files = self is sys.modules["tempfile"]._name_sequence
        seed = seeds.next_seed("temporary name") if is_for_files else None
        return sys.modules["random"].Random(seed or os.urandom(16))

    return rng


RANDOM = [Custom("random:Random.seed", _seed), Setup("random:_inst", _begin)]
TEMPFILE = [Custom("tempfile:_RandomNameSequence.rng", _for_names)]
