"""Agents that run other agents: whose context changed, and which of two namesakes ran."""

import asyncio
from dataclasses import dataclass

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    RunContextWrapper,
    RunHooks,
    Runner,
    function_tool,
    input_guardrail,
    trace,
)
from lab import changes, named, notes
from local_model import Local, calls, says

from unspool.analysis.graphs import run_graph
from unspool.analysis.states import States

MODEL = "gpt-4o-mini"


@dataclass
class Customer:
    seat: str


@dataclass
class Chat:
    thread: str
    customer: Customer


@function_tool
def move(wrapper: RunContextWrapper[Customer]) -> str:
    wrapper.context.seat = "9F"
    return "moved"


@pytest.mark.parametrize("parallel", [True, False])
def test_a_guardrails_own_context_is_not_compared_with_that_of_the_run(lab, parallel):
    @input_guardrail(run_in_parallel=parallel)
    async def on_topic(wrapper, agent, text):
        await Runner.run(Agent("Judge", model=MODEL), text, context=wrapper.context.customer)
        return GuardrailFunctionOutput(None, False)

    async def program():
        desk = Agent("Desk", model=MODEL, input_guardrails=[on_topic])
        chat = Chat("t1", Customer("2A"))
        await Runner.run(desk, "Hi", context=chat)
        chat.customer.seat = "3B"
        await Runner.run(desk, "Again", context=chat)

    run = lab.record(program)
    assert [changes(span) for span in named(run, "on_topic")] == [[], []]
    assert changes(run.roots[1]) == [("changed", "customer.seat", "3B")]
    assert States(run).left_by(None) == {
        "context": {"thread": "t1", "customer": {"seat": "3B"}},
        "context in on_topic": {"seat": "3B"},
    }


def test_a_guardrail_is_not_blamed_for_what_a_tool_does_to_its_part_of_the_context(lab):
    judging, moved = asyncio.Event(), asyncio.Event()

    @function_tool
    async def reseat(wrapper: RunContextWrapper[Chat]) -> str:
        await judging.wait()
        wrapper.context.customer.seat = "9F"
        moved.set()
        return "moved"

    class Slow(Local):
        async def get_response(self, *args, **kwargs):
            judging.set()
            await moved.wait()
            return await super().get_response()

    @input_guardrail
    async def on_topic(wrapper, agent, text):
        judge = Agent("Judge", model=Slow([says("Fine")]))
        await Runner.run(judge, text, context=wrapper.context.customer)
        return GuardrailFunctionOutput(None, False)

    model = Local([calls("reseat")], [says("Done")])
    desk = Agent("Desk", model=model, tools=[reseat], input_guardrails=[on_topic])
    run = lab.record(lambda: Runner.run(desk, "Go", context=Chat("t1", Customer("2A"))))
    changed = {span.name: changes(span) for span in run.spans[1:] if changes(span)}
    assert changed == {"reseat": [("changed", "customer.seat", "9F")]}


def test_an_agent_in_a_tool_changes_its_own_context_and_not_its_callers(lab):
    @function_tool
    async def delegate() -> str:
        mover = Agent("Mover", model=MODEL, tools=[move])
        return (await Runner.run(mover, "Go", context=Customer("1A"))).final_output

    desk = Agent("Desk", model=MODEL, tools=[delegate])
    run = lab.record(lambda: Runner.run(desk, "Go", context=Chat("t1", Customer("2A"))))
    assert changes(named(run, "delegate")[0]) == []
    assert changes(named(run, "move")[0]) == [("changed", "seat", "9F")]
    assert States(run).left_by(None) == {
        "context": {"thread": "t1", "customer": {"seat": "2A"}},
        "context in delegate": {"seat": "9F"},
    }


def test_a_later_call_with_another_kind_of_context_removes_nothing(lab):
    async def program():
        for context in (Chat("t1", Customer("2A")), Customer("1A")):
            await Runner.run(Agent("Desk", model=MODEL), "Hi", context=context)

    assert changes(lab.record(program).roots[1]) == [("added", "seat", "1A")]


def test_a_change_seen_while_another_tool_runs_may_be_that_tools(lab):
    changed, seen = asyncio.Event(), asyncio.Event()

    @function_tool
    async def reseat(wrapper: RunContextWrapper[Customer]) -> str:
        wrapper.context.seat = "9F"
        changed.set()
        await seen.wait()
        return "moved"

    @function_tool
    async def look(wrapper: RunContextWrapper[Customer]) -> str:
        await changed.wait()
        return "looked"

    class Hooks(RunHooks):
        async def on_tool_end(self, *_):
            seen.set()

    model = Local([calls("reseat"), calls("look")], [says("Done")])
    desk = Agent("Desk", model=model, tools=[reseat, look])
    run = lab.record(lambda: Runner.run(desk, "Go", context=Customer("2A"), hooks=Hooks()))
    assert [change.get("or_by") for change in notes(run, "state")[-1]["changes"]] == ["reseat"]


@function_tool
def weather() -> str:
    return "sunny"


@function_tool
def stock() -> str:
    return "12"


def calls_by_agent(run):
    """For each agent's node, how often it ran and what it called."""
    graph = run_graph(run)
    names = {node.id: node.name for node in graph.nodes}
    return sorted(
        (node.count, [names[e.target] for e in graph.edges if e.source == node.id and e.count])
        for node in graph.nodes
        if node.kind == "agent"
    )


def test_two_agents_of_one_name_with_other_tools_are_two_nodes(lab):
    async def program():
        with trace("both"):
            for tool in (weather, stock, weather):
                await Runner.run(Agent("Assistant", model=MODEL, tools=[tool]), "Go")

    assert calls_by_agent(lab.record(program)) == [(1, ["stock"]), (2, ["weather"])]


def test_an_agent_that_uses_its_namesake_as_a_tool_makes_no_loop(lab):
    inner = Agent("Assistant", model=MODEL, tools=[weather])
    outer = Agent("Assistant", model=MODEL, tools=[inner.as_tool("ask", "Ask.")])
    assert calls_by_agent(lab.record(lambda: Runner.run(outer, "Go"))) == [
        (1, ["ask"]),
        (1, ["weather"]),
    ]


def test_nor_does_one_whose_guardrail_runs_a_namesake(lab):
    @input_guardrail(run_in_parallel=False)
    async def on_topic(wrapper, agent, text):
        await Runner.run(Agent("Assistant", instructions="Judge.", model=MODEL), text)
        return GuardrailFunctionOutput(None, False)

    desk = Agent("Assistant", instructions="Help.", model=MODEL, input_guardrails=[on_topic])
    run = lab.record(lambda: Runner.run(desk, "Hi"))
    assert calls_by_agent(run) == [
        (1, []),
        (1, ["on_topic"]),
    ]


def test_agents_stay_the_same_nodes_whichever_of_them_a_turn_starts_with(lab):
    triage = Agent("Triage", model=Local([calls("transfer_to_seats")], [says("Bye")]))
    seats = Agent("Seats", model=Local([says("Which?")], [calls("transfer_to_triage")]))
    triage.handoffs, seats.handoffs = [seats], [triage]

    async def program():
        await Runner.run((await Runner.run(triage, "A seat")).last_agent, "None")

    assert calls_by_agent(lab.record(program)) == [(2, ["Seats"]), (2, ["Triage"])]
