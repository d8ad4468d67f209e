"""LangGraph's conditional edges, as routes with the choices that were not taken."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from unspool.adapter import Call, Seeing, Watch
from unspool.integrations.langchain.calls import call_of
from unspool.integrations.langgraph.calls import StepCall
from unspool.integrations.langgraph.graph import END, branch_choices

# A graph holds its branches, and reading a branch's code takes longer than most steps.
_choices: WeakKeyDictionary[Any, dict[int, list[str]]] = WeakKeyDictionary()


def _finish_branch(c: Call) -> Seeing:
    end = yield None
    if end.error is None and isinstance(step := call_of(c.config), StepCall) and step.owner:
        _note_branch(step, step.owner.graph, c.self, c.result)


def _note_branch(step: StepCall, graph: Any, branch: Any, result: Any) -> None:
    labels = result if isinstance(result, list | tuple) else [result]
    sends = [label for label in labels if _sends(label)]
    ends = {label: (branch.ends or {}).get(label, label) for label in labels if not _sends(label)}
    intent = ", ".join(str(label) for label, end in ends.items() if label not in (end, END))
    mode = "send" if sends else "conditional"
    known = _choices.setdefault(graph, {})
    if id(branch) not in known:
        known[id(branch)] = branch_choices(graph, branch)
    step.note_route([*ends.values(), *sends], known[id(branch)], mode, intent)


def _sends(label: Any) -> bool:
    return hasattr(label, "node")


HOOKS = [Watch("langgraph.graph._branch:BranchSpec._finish", _finish_branch)]
