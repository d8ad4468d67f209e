"""Graphs beside and inside each other, and steps that run at once: each is shown as itself."""

import asyncio
import io
import operator
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Literal, TypedDict

import pytest
from lab import named
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from support import ROOT, cli, outline

import unspool
from unspool.analysis.graphs import run_graph

FIXTURES = ROOT / "tests" / "fixtures"
MODEL = "openai:gpt-4o-mini"
TOPICS = ("tea", "coffee")


class State(TypedDict, total=False):
    topic: str
    notes: Annotated[list[str], operator.add]


def chain(*nodes, name=None, **options):
    steps = [(node, lambda _: {}) if isinstance(node, str) else node for node in nodes]
    graph = StateGraph(State).add_sequence(steps)
    return graph.add_edge(START, next(iter(graph.nodes))).compile(name=name, **options)


def taken(run):
    """Each edge that was taken, between names with the frames around them, and how often."""
    graph = run_graph(run)
    nodes = {node.id: node for node in graph.nodes}

    def path(node):
        return f"{path(nodes[node.parent])}/{node.name}" if node.parent else node.name

    edges = (edge for edge in graph.edges if edge.count)
    return sorted((f"{path(nodes[e.source])} > {path(nodes[e.target])}", e.count) for e in edges)


def line(frame, *names, times=1):
    stops = [f"{frame}/{name}".lstrip("/") for name in ("start", *names, "end")]
    return [(f"{a} > {b}", times) for a, b in pairwise(stops)]


@pytest.mark.parametrize("names", [("reader", "writer"), (None, None)])
def test_two_graphs_keep_their_nodes_of_one_name_apart(lab, names):
    reader, writer = chain("load", "agent", name=names[0]), chain("agent", "save", name=names[1])
    run = lab.record(lambda: [graph.invoke({}) for graph in (reader, writer, reader)])
    first, second = (name or "LangGraph" for name in names)
    assert taken(run) == sorted(
        line(first, "load", "agent", times=2) + line(second, "agent", "save")
    )
    assert len({run_graph(run).span_nodes[span.id] for span in named(run, "agent")}) == 2


def test_one_graph_that_is_built_anew_for_each_call_needs_no_frame(lab):
    run = lab.record(lambda: [chain("load", "agent").invoke({}) for _ in range(2)])
    assert taken(run) == sorted(line("", "load", "agent", times=2))


def researcher(together=None):
    def search(state):
        if together:
            together.wait(30)
        return {"notes": [ChatOpenAI(model="gpt-4o-mini").invoke(state["topic"]).text]}

    return chain(search, "sum_up")


def delegating(how):
    helper = researcher(None if how == "in a row" else threading.Barrier(2))

    async def gathering(state, config):
        await asyncio.gather(*(helper.ainvoke({"topic": topic}, config) for topic in TOPICS))

    def delegate(state, config):
        passed = None if how == "threads with no config" else config
        with ThreadPoolExecutor(2) as pool:
            each = map if how == "in a row" else pool.map
            list(each(lambda topic: helper.invoke({"topic": topic}, passed), TOPICS))

    graph = chain(("delegate", gathering if how == "gather" else delegate))
    return lambda: graph.ainvoke({}) if how == "gather" else graph.invoke({})


@pytest.mark.parametrize("how", ["gather", "in a row", "threads", "threads with no config"])
def test_each_run_of_a_subgraph_has_its_own_span_and_takes_its_own_edges(lab, how):
    run = lab.round_trip(delegating(how))
    helpers = named(run, "delegate")[0].children
    assert {h.input["topic"]: h.output["notes"] for h in helpers} == {
        topic: [f"Reply to: {topic}"] for topic in TOPICS
    }
    assert [[step.name for step in h.children] for h in helpers] == [["search", "sum_up"]] * 2
    assert [helper.totals.model_calls for helper in helpers] == [1, 1]
    assert taken(run) == sorted(
        line("", "delegate") + line("delegate", "search", "sum_up", times=2)
    )


def test_so_does_each_that_is_sent(lab):
    notes = TypedDict("notes", {"notes": Annotated[list[str], operator.add]})  # noqa: UP013
    graph = StateGraph(notes).add_node("helper", researcher(threading.Barrier(2)))
    graph.add_conditional_edges(START, lambda _: [Send("helper", {"topic": t}) for t in TOPICS])
    run = lab.record(lambda: graph.compile().invoke({}))
    assert [len(helper.children) for helper in named(run, "helper")] == [2, 2]
    inner = line("helper", "search", "sum_up", times=2)
    assert taken(run) == sorted(line("", "helper", times=2) + inner)


def test_a_recording_from_before_subgraphs_had_spans_replays_and_does_not_differ(store):
    old = FIXTURES / "subgraphs.jsonl"
    replayed = cli("replay", old, "--", sys.executable, FIXTURES / "subgraphs_program.py")
    assert replayed.returncode == 0, replayed.stderr
    assert len(named(unspool.load("last"), "subgraph")) == 3
    compared = cli("diff", old, "last")
    assert compared.returncode == 0, compared.stdout


def test_two_subgraphs_of_one_step_have_a_frame_each(lab):
    first, second = chain("agent", "save", name="writer"), chain("load", "agent", name="reader")
    graph = chain(("both", lambda _: first.invoke({}) or second.invoke({})))
    run = lab.record(lambda: graph.invoke({}))
    assert taken(run) == sorted(
        line("", "both")
        + line("both/writer", "agent", "save")
        + line("both/reader", "load", "agent")
    )


def test_a_subgraph_that_hits_its_limit_fails_though_its_step_goes_on(lab):
    def spin(state) -> Command[Literal["spin", "__end__"]]:
        return Command(goto="spin")

    def careful(state):
        with suppress(GraphRecursionError):
            chain(spin).invoke({}, {"recursion_limit": 2})

    run = lab.record(lambda: chain(careful).invoke({}))
    assert outline(run)[1:3] == ["  step careful warning", "    workflow subgraph failed"]
    assert [node.name for node in run_graph(run).nodes if node.stopped] == ["spin"]


@pytest.mark.parametrize("is_node", [True, False])
def test_a_subgraph_that_is_resumed_goes_on_where_it_was(lab, is_node):
    inner = chain("draft", ("approve", lambda _: {"topic": interrupt("ok?")}), "send")
    review = inner if is_node else lambda state: inner.invoke(state)
    graph = chain(("review", review), "file", checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "t1"}}
    run = lab.record(lambda: [graph.invoke(given, thread) for given in ({}, Command(resume="yes"))])
    assert taken(run) == sorted(
        line("", "review", "file") + line("review", "draft", "approve", "send")
    )


def test_a_graph_that_calls_itself_is_drawn_to_a_small_depth(lab):
    def deeper(state):
        return graph.invoke({"topic": state["topic"][1:]}) if state["topic"] else {}

    graph = chain(deeper)
    nodes = run_graph(lab.record(lambda: graph.invoke({"topic": "abcde"}))).nodes
    assert [node.count for node in nodes if node.name == "deeper"] == [1, 5]


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


def agents_loop(frame, tool_name):
    pairs = [("start", "model"), ("model", "tools"), ("tools", "model"), ("model", "end")]
    return [(f"{frame}/{a} > {frame}/{b}", 1) for a, b in (*pairs, ("tools", tool_name))]


@pytest.mark.parametrize("name", ["forecaster", None])
@pytest.mark.parametrize("is_node", [True, False])
def test_an_agent_that_is_a_node_is_drawn_once_and_with_no_other_loop(lab, name, is_node):
    agent = create_agent(MODEL, [weather], name=name)
    node = agent if is_node else lambda state: agent.invoke(state)
    team = StateGraph(MessagesState).add_node("forecaster", node).add_edge(START, "forecaster")
    run = lab.record(lambda: team.compile().invoke({"messages": "Lima"}))
    assert taken(run) == sorted(line("", "forecaster") + agents_loop("forecaster", "weather"))


def test_an_unnamed_agent_in_a_tool_is_not_the_unnamed_one_that_calls_it(lab):
    @tool
    def ask_agent(question: str) -> str:
        """Ask the other agent."""
        return create_agent(MODEL, [weather]).invoke({"messages": question})["messages"][-1].text

    run = lab.record(lambda: create_agent(MODEL, [ask_agent]).invoke({"messages": "Lima"}))
    loops = agents_loop("agent", "ask_agent") + agents_loop("agent", "weather")
    assert taken(run) == sorted([*loops, ("agent/ask_agent > agent", 1)])
    assert [node.count for node in run_graph(run).nodes if node.kind == "agent"] == [1, 1]


def side_by_side(lab, schema, given, **updates):
    graph = StateGraph(schema)
    for name, update in updates.items():
        graph.add_node(name, lambda _, update=update: update).add_edge(START, name)
        graph.add_edge(name, END)
    run = lab.record(lambda: graph.compile().invoke(given))
    shown = {}
    for name in updates:
        (note,) = (note for note in named(run, name)[0].notes if note.kind == "state")
        shown[name] = [(c["path"], c["after"], c.get("shared_by")) for c in note.data["changes"]]
    return run, shown


def test_what_a_reducer_makes_of_parallel_writes_is_shown_on_each_as_shared(lab):
    class Trip(TypedDict):
        spent: Annotated[int, operator.add]
        seat: str

    flights = Command(update={"spent": 900, "seat": "2A"})
    run, shown = side_by_side(
        lab, Trip, {"spent": 0}, flights=flights, hotels={"spent": 5}, idle={}
    )
    spent = "spent", 905, "flights, hotels"
    assert shown == {"flights": [("seat", "2A", None), spent], "hotels": [spent], "idle": []}
    unspool.show(run, file=(text := io.StringIO()))
    assert text.getvalue().count("spent (shared by flights, hotels): 0 → 905") == 2


@pytest.mark.parametrize(
    ("kind", "reducer", "writes", "own"),
    [
        (list, operator.add, (["z"], ["a"]), True),
        (list, lambda old, new: sorted(old + new), (["z"], ["a"]), False),
        (list, lambda old, new: new, (["z"], ["a"]), False),
        (dict, operator.or_, ({"x": 1}, {"y": 2}), True),
        (dict, lambda old, new: {"n": old.get("n", 0) + new["n"]}, ({"n": 1}, {"n": 2}), False),
        (str, operator.add, ("z", "a"), True),
        (set, operator.or_, ({"z"}, {"a"}), True),
        (int, lambda old, new: max(old, new), (9, 2), False),
    ],
)
def test_a_step_has_a_share_of_its_own_only_where_its_write_bears_that_out(
    lab, kind, reducer, writes, own
):
    schema = TypedDict("schema", {"value": Annotated[kind, reducer]})  # noqa: UP013
    _, shown = side_by_side(lab, schema, {}, a={"value": writes[0]}, b={"value": writes[1]})
    assert shown["a"] and shown["b"]
    assert {change[2] for change in shown["a"] + shown["b"]} == {None if own else "a, b"}


def test_messages_that_parallel_steps_add_stay_their_own(lab):
    updates = {"a": AIMessage("one"), "b": [("ai", "two")], "c": "three"}
    given = {name: {"messages": update} for name, update in updates.items()}
    _, shown = side_by_side(lab, MessagesState, {"messages": "Hi"}, **given)
    assert [[(c[1]["content"], c[2]) for c in found] for found in shown.values()] == [
        [(text, None)] for text in ("one", "two", "three")
    ]
