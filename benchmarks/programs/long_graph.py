"""`long_graph.py STEPS SHAPE [BYTES]`: a LangGraph loop whose state grows at each step."""

import operator
import sys
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import add_messages
from texts import Texts

SHAPES = {
    "messages": (Annotated[list, add_messages], lambda _, text: [AIMessage(text)]),
    "list": (Annotated[list, operator.add], lambda _, text: [text]),
    "dict": (Annotated[dict, operator.or_], lambda step, text: {f"note {step}": text}),
    "text": (Annotated[str, operator.add], lambda _, text: text),
}
steps, (channel, update) = int(sys.argv[1]), SHAPES[sys.argv[2]]
texts, size = Texts(), int([*sys.argv, 200][3])


def grow(state):
    return {"step": state["step"] + 1, "notes": update(state["step"], texts.of(size))}


graph = StateGraph(TypedDict("State", {"step": int, "notes": channel}))
graph.add_node(grow).add_edge(START, "grow")
graph.add_conditional_edges("grow", lambda state: "grow" if state["step"] < steps else END)
graph.compile().invoke({"step": 0}, {"recursion_limit": 2 * steps + 2})
