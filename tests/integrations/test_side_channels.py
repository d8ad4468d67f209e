"""What a LangGraph tool gives its graph besides its result is given again in a replay."""

from typing import Annotated

from lab import effects
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from langgraph.config import get_config, get_stream_writer


class State(AgentState):
    files: Annotated[dict, dict.__or__]


@tool
def write_file(city: str, runtime: ToolRuntime) -> str:
    """Write to a channel directly, as the file tools of deepagents do."""
    effects.append(city)
    get_config()["configurable"]["__pregel_send"]([("files", {f"/{city}": "x"})])
    get_stream_writer()(f"writing {city}")
    runtime.stream_writer(f"wrote {city}")
    return "done"


def test_a_tools_direct_writes_and_custom_events_are_replayed(lab):
    def program():
        agent = create_agent(ChatOpenAI(model="gpt-4o-mini"), [write_file], state_schema=State)
        parts = list(agent.stream({"messages": "Lima, Oslo?"}, stream_mode=["custom", "values"]))
        return sorted(part for mode, part in parts if mode == "custom"), parts[-1][1]["files"]

    lab.round_trip(program)
    events, files = lab.result
    assert (len(events), files) == (4, {"/Lima": "x", "/Oslo": "x"})
