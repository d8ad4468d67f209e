"""LangGraph's conditional edges, as routes with the choices that were not taken."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from unspool.integrations.langchain_calls import call_of
from unspool.integrations.langgraph_calls import StepCall
from unspool.integrations.langgraph_graph import END, branch_choices
from unspool.integrations.patching import wrap
from unspool.recorder.faults import shielded

Method = Callable[..., Any]


def install() -> None:
    from langgraph.graph._branch import BranchSpec

    wrap(BranchSpec, "_finish", _finish_branch)


def _finish_branch(original: Method) -> Method:
    @functools.wraps(original)
    def finish(branch: Any, writer: Any, input: Any, result: Any, config: Any) -> Any:
        written = original(branch, writer, input, result, config)
        with shielded("recording a LangGraph route"):
            if isinstance(step := call_of(config), StepCall) and step.owner:
                _note_branch(step, step.owner.graph, branch, result)
        return written

    return finish


def _note_branch(step: StepCall, graph: Any, branch: Any, result: Any) -> None:
    labels = result if isinstance(result, list | tuple) else [result]
    sends = [label for label in labels if _sends(label)]
    ends = {label: (branch.ends or {}).get(label, label) for label in labels if not _sends(label)}
    intent = ", ".join(str(label) for label, end in ends.items() if label not in (end, END))
    mode = "send" if sends else "conditional"
    step.note_route([*ends.values(), *sends], branch_choices(graph, branch), mode, intent)


def _sends(label: Any) -> bool:
    return hasattr(label, "node")
