"""Several LangGraph agents that hand over to each other, delegate and wait."""

import time
from typing import Annotated

import pytest
from lab import effects, named, notes
from langchain.agents import create_agent
from langchain.agents.middleware import (
    SummarizationMiddleware,
    TodoListMiddleware,
    ToolRetryMiddleware,
)
from langchain.tools import ToolRuntime
from langchain_core.messages import RemoveMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, create_react_agent
from langgraph.types import Command, RetryPolicy, interrupt

pytestmark = pytest.mark.filterwarnings("ignore:create_react_agent")
both = pytest.mark.parametrize("method", ["invoke", "ainvoke"])
MODEL = "openai:gpt-4o-mini"
THREAD = {"configurable": {"thread_id": "t1"}}


async def texts(graph, method, *args):
    result = getattr(graph, method)(*args)
    state = await result if method == "ainvoke" else result
    return [message.text for message in state["messages"]]


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    effects.append(f"weather {city}")
    return f"sunny in {city}"


@tool
def transfer_to_forecaster(
    state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]
) -> Command:
    """Hand over to the forecaster."""
    effects.append("transfer")
    messages = [*state["messages"], ToolMessage("handed over", tool_call_id=call_id)]
    return Command(goto="forecaster", graph=Command.PARENT, update={"messages": messages})


@both
@pytest.mark.parametrize("make", [create_agent, create_react_agent])
def test_a_handoff_that_returns_the_conversation_does_not_double_it(lab, method, make):
    team = StateGraph(MessagesState).add_edge(START, "triage")
    triage = make(MODEL, [transfer_to_forecaster], name="triage")
    team.add_node(triage, destinations=("forecaster",))
    team.add_node(make(MODEL, [weather], name="forecaster"))
    asked = {"messages": "Ask the forecaster about Lima"}
    run = lab.round_trip(lambda: texts(team.compile(), method, asked))
    assert lab.result[-1] == "Answer: sunny in Lima"
    assert [span.agent for span in run.spans if span.call] == ["triage", "forecaster", "forecaster"]
    assert ("triage", "forecaster") in [(r["source"], r["to"]) for r in notes(run, "route")]
    assert run.status == "ok"


def test_a_tool_that_removes_a_message_removes_it_in_a_replay(lab):
    @tool
    def forget(runtime: ToolRuntime) -> Command:
        """Forget the greeting."""
        done = ToolMessage("forgotten", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [RemoveMessage(runtime.state["messages"][0].id), done]})

    lab.round_trip(
        lambda: texts(create_agent(MODEL, [forget]), "invoke", {"messages": ["Hi", "Go"]})
    )
    assert lab.result == ["Go", "", "forgotten", "Answer: forgotten"]


@both
def test_an_interrupt_deep_inside_a_delegate_pauses_and_resumes(lab, method):
    @tool
    def book(city: str) -> str:
        """Book a trip."""
        answer = interrupt(f"book {city}?")
        effects.append("book")
        return f"booked, says {answer}"

    @tool
    def ask_agent(question: str) -> str:
        """Ask the travel agent."""
        return create_agent(MODEL, [book]).invoke({"messages": question})["messages"][-1].text

    async def program():
        lead = create_agent(MODEL, [ask_agent], checkpointer=InMemorySaver())
        await texts(lead, method, {"messages": "Lima"}, THREAD)
        return await texts(lead, method, Command(resume="Dana"), THREAD)

    run = lab.record(program)
    assert ([note["payload"] for note in notes(run, "pause")], run.status) == (["book Lima?"], "ok")
    recorded = lab.result
    assert lab.replay(run, program).status == "ok"
    assert (lab.result, effects) == (recorded, [])


def test_a_summarised_conversation_replays(lab):
    def program():
        summary = SummarizationMiddleware(MODEL, trigger=("messages", 3), keep=("messages", 1))
        agent = create_agent(MODEL, middleware=[summary], checkpointer=InMemorySaver())
        replies = [agent.invoke({"messages": text}, THREAD) for text in ("one", "two", "three")]
        return [len(reply["messages"]) for reply in replies]

    assert lab.round_trip(program).totals.model_calls > 3


def test_a_call_with_bad_arguments_goes_back_to_the_model(lab):
    agent = create_agent(MODEL, middleware=[TodoListMiddleware()])
    run = lab.round_trip(lambda: texts(agent, "invoke", {"messages": "Plan"}))
    assert named(run, "write_todos")[0].error.type == "ValidationError"


def test_a_replay_does_not_wait_between_retries(lab, monkeypatch):
    @tool
    def flaky(city: str) -> str:
        """Fails every other time."""
        effects.append("flaky")
        if len(effects) % 2:
            raise ConnectionError("no answer")
        return "fine"

    def program():
        graph = StateGraph(MessagesState).add_edge(START, "node")
        graph.add_node(
            "node", lambda _: {"messages": flaky.invoke("a")}, retry_policy=RetryPolicy()
        )
        graph.compile().invoke({"messages": []})
        flaky.with_retry().invoke("b")
        create_agent(MODEL, [flaky], middleware=[ToolRetryMiddleware()]).invoke({"messages": "c"})

    waits = []
    monkeypatch.setattr(time, "sleep", lambda seconds: waits.append(seconds))
    run = lab.record(program)
    assert len([wait for wait in waits if wait > 0.1]) == 3
    waits.clear()
    lab.replay(run, program)
    assert [wait for wait in waits if wait > 0.1] == []


@both
def test_a_cache_that_the_recording_filled_does_not_answer_the_replay(lab, method):
    from langchain_core.caches import InMemoryCache

    model = ChatOpenAI(model="gpt-4o-mini", cache=InMemoryCache())

    async def program():
        return [await texts(create_agent(model), method, {"messages": "Hi"}) for _ in range(2)]

    lab.round_trip(program)
    assert len(lab.server.requests) == 1


def test_nor_does_a_cache_of_nodes(lab, tmp_path):
    from langgraph.cache.sqlite import SqliteCache
    from langgraph.types import CachePolicy

    graph = StateGraph(dict).add_edge(START, "ask")
    graph.add_node(
        "ask", lambda _: {"text": ChatOpenAI().invoke("Hi").text}, cache_policy=CachePolicy()
    )
    app = graph.compile(cache=SqliteCache(path=str(tmp_path / "cache")))
    assert lab.round_trip(lambda: [app.invoke({"n": 1}) for _ in range(2)]).totals.model_calls == 1


@pytest.mark.filterwarnings("ignore")
def test_the_newer_event_stream_is_recorded_like_any_call(lab):
    def program():
        stream = create_agent(MODEL, [weather]).stream_events({"messages": "Lima"}, version="v3")
        return ["".join(message.text) for message in stream.messages]

    run = lab.round_trip(program)
    assert lab.result[-1] == "Answer: sunny in Lima"
    assert (run.status, run.totals.model_calls, run.totals.tool_calls) == ("ok", 2, 1)
