"""The graph and the store, as they stood at the selection."""

import re
from itertools import pairwise

import pytest
from on_page import button, node
from playwright.sync_api import expect
from run_files import RunFile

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
