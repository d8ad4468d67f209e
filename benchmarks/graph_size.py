"""The file of a 200-step LangGraph run whose state grows at each step, against its unique text."""

import operator
import random
import tempfile
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from figure import Figure, report

import unspool

STEPS = 200
TARGET = 5


def measure() -> list[Figure]:
    from langchain_core.messages import AIMessage
    from langgraph.graph.message import add_messages

    shapes: dict[str, tuple[Any, Callable[[int, str], Any]]] = {
        "a list": (Annotated[list, operator.add], lambda _, text: [text]),
        "messages": (Annotated[list, add_messages], lambda _, text: [AIMessage(text)]),
        "a dict": (Annotated[dict, operator.or_], lambda step, text: {f"note {step}": text}),
        "a text": (Annotated[str, operator.add], lambda _, text: text),
    }
    figures = [_figure(name, *shape, 1000) for name, shape in shapes.items()]
    return [
        *figures,
        _figure("a list", *shapes["a list"], 500),
        _figure("a list", *shapes["a list"], 200),
    ]


def _figure(name: str, channel: Any, update: Callable[[int, str], Any], size: int) -> Figure:
    from langgraph.graph import END, START, StateGraph

    letters = random.Random(1)

    def grow(state: Any) -> Any:
        text = "".join(letters.choices("abcdefghijklmnopqrstuvwxyz     ", k=size))
        return {"step": state["step"] + 1, "notes": update(state["step"], text)}

    graph = StateGraph(TypedDict("State", {"step": int, "notes": channel}))
    graph.add_node(grow).add_edge(START, "grow")
    graph.add_conditional_edges("grow", lambda state: "grow" if state["step"] < STEPS else END)
    with tempfile.TemporaryDirectory() as store:
        with unspool.run("graph", dir=store) as run:
            graph.compile().invoke({"step": 0}, {"recursion_limit": 2 * STEPS})
        stored = unspool.load(run.id, dir=store).path.stat().st_size
    return Figure(
        f"file of a {STEPS}-step graph, {size} B added to {name} in each, against its unique text",
        stored / (STEPS * size),
        TARGET,
        detail=f"{stored:,} B against {STEPS * size:,} B",
    )


if __name__ == "__main__":
    report(measure())
