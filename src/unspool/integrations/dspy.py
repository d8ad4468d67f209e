"""DSPy: its modules, tools and retrievers, and the cache of its model calls."""

from __future__ import annotations

from typing import Any

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Read,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Tool,
    Watch,
    Write,
    arguments,
    class_names,
    current,
    described,
    stopped_early,
)

_AGENTS = {"ReAct", "CodeAct", "RLM"}
_BOOKKEEPING = ("history", "trajectory")
_ASKED = ("request", "model", "messages", "prompt", "inputs", "rollout_id")


def _asked(c: Call) -> Any:
    """The rest of the key names the endpoint and its credentials."""
    return {name: c.request[name] for name in _ASKED if c.request.get(name) is not None}


def _module(c: Call) -> Seen | None:
    module, here = c.self, current()
    name, passed = type(module).__name__, arguments(c)
    if class_names(module) & _AGENTS:
        attrs = described(module.signature.instructions, getattr(module, "tools", ()))
        return Seen(name, passed, attrs=attrs, kind="agent", turns=True)
    if here and here.kind == "agent" and here.attrs.get(Attr.FRAMEWORK) == "dspy":
        return None  # It is a turn of that agent.
    is_outermost = here is None or here.kind == "run"
    return Seen(name, passed, kind="workflow" if is_outermost else "step")


def _outputs(result: Any) -> Any:
    if "Prediction" not in class_names(result):
        return result
    return {name: value for name, value in result.items() if name not in _BOOKKEEPING}


def _forced(c: Call) -> None:
    if c.break_reason != "empty_tool_calls":  # Then the model had finished, and only said so.
        stopped_early(f"an answer was forced after {c.break_reason}")


def _tool(c: Call) -> Seen | None:
    ends_the_loop = str(getattr(c.self.func, "__module__", "")).startswith("dspy.predict.react")
    return None if ends_the_loop else Seen(c.self.name, arguments(c), function=c.self.func)


def _retrieve(c: Call) -> Seeing:
    query = str(next(iter(arguments(c).values()), ""))
    end = yield Seen(type(c.self).__name__, {"query": query})
    end.retrieved(query, ({"content": text} for text in getattr(end.result, "passages", ())))


HOOKS = [
    Scope("dspy.primitives.module:Module.__call__,acall", "step", _module, output=_outputs),
    Watch("dspy.predict.react:ReAct._forced_submit?,_aforced_submit?", _forced),
    Tool("dspy.adapters.types.tool:Tool.__call__,acall", _tool),
    Tool("dspy.retrievers.retrieve:Retrieve.__call__", _retrieve, "retrieval"),
    # A cache that the recording filled would otherwise answer its replay.
    Read("dspy.clients.cache:Cache.get", "model cache", _asked),
    Write("dspy.clients.cache:Cache.put"),
]


def _call(module: Any, recorded: Recorded) -> Any:
    passed = recorded.input
    positional = [passed.pop(name) for name in list(passed) if name.startswith("#")]
    return _outputs(module(*positional, **passed))


AGENTS = Agents(_call, ("dspy",))
