"""The graph and the store, as they stood at the selection."""

import operator
import re
from itertools import pairwise
from typing import Annotated, TypedDict

import pytest
from on_page import button, node
from playwright.sync_api import expect
from run_files import RunFile

import unspool

pytestmark = pytest.mark.slow


def test_the_graph_at_a_hop_has_no_later_count_edge_or_failure(page, store, open_run):
    run = RunFile(store)
    flow = run.start("workflow", "flow")
    for hop, name in enumerate(["plan", "act", "plan", "act", "answer"], 1):
        step = run.start("step", name, parent=flow)
        if name == "act":
            run.tool("pay", parent=step, error="declined" if hop == 4 else None)
        run.end(step, run.last + 1)
    run.end(flow)
    open_run(run.finish(), "view=graph&span=3")
    expect(page.locator(".legend")).to_contain_text("As it stood after hop 2")
    expect(node(page, "pay")).to_have_attribute("data-status", "ok")
    expect(page.locator(".counter")).to_have_count(0)
    expect(node(page, "answer")).to_have_class(re.compile("idle"))
    expect(page.locator(".edge:not(.idle)")).to_have_count(2)

    button(page, "Show the whole run").click()
    expect(node(page, "pay")).to_contain_text("×2, 1 failed")
    expect(page.locator(".edge:not(.idle)")).to_have_count(4)


def test_the_graph_shows_where_a_recursion_limit_stopped_it(page, store, open_run):
    run = RunFile(store)
    flow = run.start("workflow", "flow")
    for name in ("ping", "pong", "ping", "pong", "ping"):
        run.end(run.start("step", name, parent=flow), run.last + 1)
    run.end(flow, error="Recursion limit of 5 reached")
    open_run(run.finish(1), "view=graph")
    expect(node(page, "ping")).to_contain_text("×3, stopped here")
    expect(page.locator(".legend")).to_contain_text("Recursion limit of 5")
    expect(node(page, "pong")).to_have_attribute("data-status", "ok")


def hop(run, nodes=None, edges=(), *contexts):
    step = run.start("step", "hop", run.last + 1)
    if nodes:
        links = [{"source": a, "target": b, "label": "knows"} for a, b in edges]
        run.note(step, "snapshot", nodes=nodes, edges=links)
    for chosen in contexts:
        run.note(step, "context", items=[{"id": chosen}])
    run.end(step, run.last + 0.5)


def test_the_store_marks_a_hops_changes_and_has_none_before_its_first(page, store, open_run):
    run = RunFile(store)
    hop(run)
    hop(run, [{"id": "ada", "city": "Paris"}, "bob", "eve"], [("ada", "bob")])
    hop(run, [{"id": "ada", "city": "Rome"}, "cy", "eve"], [("ada", "cy")])
    open_run(run.finish(), "view=store&span=3")
    for name, mark in (("ada", "changed"), ("bob", "removed"), ("cy", "added")):
        expect(node(page, name).locator(".counter")).to_have_text(mark)
    expect(node(page, "eve").locator(".counter")).to_have_count(0)
    expect(page.locator(".edge.added")).to_have_attribute("data-edge", "ada cy")
    node(page, "ada").click()
    expect(page.locator(".node-card mark")).to_have_text(["Paris", "Rome"])

    for _ in range(2):
        button(page, "Previous hop").click()
    expect(page.get_by_text("No snapshot yet")).to_be_visible()
    expect(page.locator(".node")).to_have_count(0)


@pytest.mark.parametrize("size", [25, 200, 1000])
def test_both_contexts_of_a_hop_are_lit_and_in_view(page, store, open_run, size):
    run, names = RunFile(store), [f"n{n}" for n in range(size)]
    hop(run, names, pairwise(names), names[3], names[-2])
    open_run(run.finish(), "view=store&span=1")
    expect(page.locator(".node.lit")).to_have_count(2)
    for name in (names[3], names[-2]):
        expect(node(page, name)).to_be_in_viewport(ratio=0.95)
        assert node(page, name).bounding_box()["height"] > 15


def stepped(page, stops):
    """At each stop, the nodes that have been reached, with their status."""
    seen = []
    for number in range(1, stops + 1):
        page.keyboard.press("j")
        expect(page.locator(".stepper [role=status]")).to_contain_text(f"{number} of {stops}")
        nodes = page.locator(".node[data-status]").all()
        seen.append({n.get_attribute("data-node"): n.get_attribute("data-status") for n in nodes})
    return seen


def test_stepping_through_parallel_branches_adds_one_at_a_time(page, store, open_run):
    run = RunFile(store)
    slow, quick = run.start("step", "slow", 1), run.start("step", "quick", 1.1)
    run.tool("look", parent=quick)
    run.end(quick, 2)
    run.end(run.start("tool", "pay", 3, slow), 4)
    run.end(slow, 5)
    run.end(run.start("step", "join", 6), 7)
    open_run(run.finish(), "view=graph")
    expect(node(page, "join")).to_be_visible()
    first, second, _ = stepped(page, 3)
    assert first == {"slow": "ok", "pay": "ok"}
    assert second == first | {"quick": "ok", "look": "ok"}


def test_stepping_into_an_agent_that_is_a_tool_shows_nothing_ahead_of_time(page, store, open_run):
    run = RunFile(store)
    lead = run.start("agent", "lead", 1)
    turn = run.start("step", "turn 1", 2, lead)
    ask = run.start("tool", "ask", 3, turn)
    helper = run.start("agent", "helper", 4, ask)
    for number, name in enumerate(("search", "read"), 1):
        inner = run.start("step", f"turn {number}", run.last + 1, helper)
        run.tool(name, parent=inner)
        run.end(inner)
    run.end(helper, run.last + 1), run.end(ask)
    after = run.tool("file", parent=turn)
    run.end(turn)
    run.end(run.start("step", "turn 2", run.last + 1, lead), run.last + 1)
    run.end(lead)
    open_run(run.finish(), "view=graph")
    expect(node(page, "file")).to_be_visible()
    outer, first, second, _ = stepped(page, 4)
    assert outer == {"lead": "running", "ask": "running"}
    assert first == outer | {"helper": "running", "search": "ok"}
    assert second == first | {"read": "ok"}

    open_run(run, f"view=graph&span={after}")
    expect(page.locator(".legend")).to_contain_text("hop 1")
    expect(node(page, "file")).to_have_attribute("data-status", "ok")
    page.keyboard.press("j")
    expect(page.locator(".stepper [role=status]")).to_have_text("hop 4 of 4")


def test_an_agent_that_is_a_langgraph_node_has_no_loop_around_it(page, store, open_run):
    from langchain.agents import create_agent
    from langchain_core.language_models import FakeListChatModel
    from langgraph.graph import START, MessagesState, StateGraph

    model = FakeListChatModel(responses=["Hello"])
    team = StateGraph(MessagesState).add_node(create_agent(model, name="writer"))
    graph = team.add_edge(START, "writer").compile()
    with unspool.run() as run:
        graph.invoke({"messages": "Hi"})
    open_run(run, "view=graph")
    expect(node(page, "writer")).to_have_class(re.compile("frame"))
    assert {edge.get_attribute("data-edge") for edge in page.locator(".edge").all()} == {
        "start:__start__ step:writer",
        "start:writer/__start__ step:writer/model",
        "step:writer/model end:writer/__end__",
        "step:writer end:__end__",
    }


def test_a_change_that_parallel_steps_made_together_says_so(page, store, open_run):
    from langgraph.graph import START, StateGraph

    graph = StateGraph(TypedDict("State", {"spent": Annotated[int, operator.add]}))
    for name in ("flights", "hotels"):
        graph.add_node(name, lambda _: {"spent": 5}).add_edge(START, name)
    with unspool.run() as run:
        graph.compile().invoke({"spent": 0})
    open_run(run, "span=2")
    expect(page.locator(".change-head")).to_contain_text("changed together by flights, hotels")


def test_of_two_edges_between_the_same_nodes_the_removed_one_is_marked(page, store, open_run):
    run = RunFile(store)
    for labels in (["knows", "owes", "likes"], ["knows", "likes"]):
        step = run.start("step", "hop", run.last + 1)
        edges = [{"source": "ada", "target": "bob", "label": label} for label in labels]
        run.note(step, "snapshot", nodes=["ada", "bob"], edges=edges)
        run.end(step, run.last + 0.5)
    open_run(run.finish(), "view=store&span=2")
    expect(page.locator(".edge.removed")).to_contain_text("owes")
    expect(page.locator(".edge:not(.removed)")).to_have_text(["knows", "likes"])
    assert len({path.get_attribute("d") for path in page.locator(".edge path").all()}) == 3


def test_snapshots_between_hops_show_what_each_hop_changed(page, store, open_run):
    run, names = RunFile(store), ["ada"]
    run.note(None, "snapshot", nodes=names)
    for name in ("bob", None, "cy"):
        run.end(run.start("step", "hop", run.last + 1), run.last + 1)
        if name:
            names = [*names, name]
            run.write("note", run.last + 0.1, kind="snapshot", data={"nodes": names})
    open_run(run.finish(), "view=store&span=1")
    expect(node(page, "bob").locator(".counter")).to_have_text("added")
    expect(page.locator(".legend")).to_contain_text("Here: 1 node added.")
    button(page, "Next hop").click()
    expect(page.locator(".counter")).to_have_count(0)
    button(page, "Next hop").click()
    expect(node(page, "cy").locator(".counter")).to_have_text("added")
    expect(page.locator(".legend")).to_contain_text("Here or in 1 other hop")
