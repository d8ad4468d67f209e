"""Signals: small named rules that find trouble in a run, with no model call.

Every module here that defines `RULE` is a rule, named after its file.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from itertools import islice
from pkgutil import iter_modules

from unspool.analysis.facts import Facts
from unspool.analysis.signals.rule import Rule, Signal
from unspool.model.runs import Run

__all__ = ["Signal", "apply_rules", "find_hints", "find_signals", "rules"]

MOST_PER_RULE = 100


@cache
def rules() -> dict[str, Rule]:
    """Every rule by name, the likeliest cause of trouble first."""
    modules = {m.name: import_module(f"{__name__}.{m.name}") for m in iter_modules(__path__)}
    found = {name: module.RULE for name, module in modules.items() if hasattr(module, "RULE")}
    return dict(sorted(found.items(), key=lambda item: (-item[1].weight, item[0])))


def apply_rules(facts: Facts, *, hints: bool) -> list[Signal]:
    signals: list[Signal] = []
    told: dict[object, Signal] = {}
    for name, rule in rules().items():
        for found in islice(rule.find(facts), MOST_PER_RULE) if rule.hint == hints else ():
            span = found.span.id if found.span else None
            signal = Signal(name, span, found.message, found.evidence or {})
            first = told.setdefault(found.fault, signal) if found.fault else signal
            if first.rule == name:
                signals.append(signal)
            else:
                first.evidence.setdefault("also", []).append(name)
    return signals


def find_signals(run: Run) -> list[Signal]:
    """What went wrong in a run, the weightiest first. A healthy run has none."""
    return apply_rules(Facts(run), hints=False)


def find_hints(run: Run) -> list[Signal]:
    """Findings that a healthy run may have too, such as those about time and cost."""
    return apply_rules(Facts(run), hints=True)
