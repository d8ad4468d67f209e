"""The timeline's filter, and keeping one's place while zooming and while rows arrive."""

import re

import pytest
from held_requests import HeldRequests
from on_page import button, rows, selected
from playwright.sync_api import expect
from run_files import RunFile, refund_run

pytestmark = pytest.mark.slow


def hits(page):
    return page.locator("[role=treeitem]:not(.dimmed)")


def is_not_cut_off(mark):
    """Whether it is what one would click at its own middle."""
    return mark.evaluate(
        """mark => {
            const {x, y, width, height} = mark.getBoundingClientRect();
            return document.elementFromPoint(x + width / 2, y + height / 2) === mark;
        }"""
    )


SHOWN = {
    "RETRIEV": ("search", ["retriev"]),
    "gpt-4.1": ("gpt-4.1", ["gpt-4.1"]),
    'city="Zürich"': ("geocode", ['city="Zürich']),
    "zu\u0308rich STRASSE": ("geocode", ["Zürich", "Straße"]),
    '"late fee"': ("gpt-4.1", ["late fee"]),
    "“late fee”": ("gpt-4.1", ["late fee"]),
    "tool 東京": ("translate", ["tool", "東京"]),
    "valueerror: no answer": ("pay", ["ValueError", "no", "answer"]),
    "7.0s": ("geocode", ["7.0s"]),
}


def test_the_filter_finds_and_marks_what_a_row_shows(page, store, show):
    run = RunFile(store)
    run.end(run.start("retrieval", "search", input={"query": "fee, late"}), 1)
    run.model(["Hi"], "The late fee is waived")
    run.tool("geocode", {"city": "Zürich"}, "Straße", took=7)
    run.tool("translate", None, "東京都")
    run.tool("pay", error="no answer")
    show(run.finish())
    for typed, (name, marked) in SHOWN.items():
        page.get_by_label("Filter spans").fill(typed)
        expect(page.locator(".tally")).to_contain_text(re.compile("1 of [15]"))
        expect(rows(page).locator("mark")).to_have_text(marked)
        expect(rows(page)).to_have_attribute("data-name", name)


def test_a_row_far_down_a_long_run_is_found_by_its_preview(page, store, open_run):
    run = RunFile(store)
    for n in range(400):
        run.tool("fetch", {"page": n}, "done")
    open_run(run.finish())
    page.get_by_label("Filter spans").fill('"page=399 → done"')
    expect(rows(page).locator(".number")).to_have_text(["400"])
    expect(rows(page).locator("mark")).to_have_text("page=399 → done")


def test_a_hit_that_the_row_does_not_show_is_brought_into_it(page, store, open_run):
    run, long = RunFile(store), " ".join(f"word{n}" for n in range(600))
    for name, animal in (("first", "pangolin"), ("second", "badger"), ("third", "pangolin")):
        run.end(run.start("step", name), output=f"{long} {animal}")
    run.model([f"{long} a Pangolin?"], "Yes", name="a-model-with-a-long-name-" * 3)
    run.model(
        ["Hi"], "One that is covered in scales, eats ants and rolls into a ball is a pangolin"
    )
    run.note(run.tool("log"), "output", text="saw a pangolin\n")
    run.tool("pay", error="declined")
    open_run(run.finish())
    page.get_by_label("Filter spans").fill("pangolin")
    expect(rows(page).locator(".where")).to_have_text(["output", "output", "prompt", "printed"])
    expect(rows(page).locator(".number")).to_have_text(["1", "3", "4", "5", "6"])
    assert [is_not_cut_off(mark) for mark in rows(page).locator("mark").all()] == [True] * 5

    page.get_by_label("Filter spans").fill("failed")
    expect(rows(page).locator(".where")).to_have_text(["status"])
    expect(rows(page).locator("mark")).to_have_text(["failed"])


def test_a_text_outside_every_span_is_found(page, store, open_run):
    run = RunFile(store)
    run.tool("work")
    for text in ("Starting", "All done"):
        run.note(None, "text", text=text)
    open_run(run.finish())
    page.get_by_label("Filter spans").fill("done")
    expect(rows(page)).to_have_text(["All done"])


def test_enter_and_the_buttons_step_through_the_hits(page, store, open_run, axe):
    run = RunFile(store)
    agent = run.start("agent", "worker")
    for n in range(7):
        run.tool(f"tool_{n}", None, "padding " * 30 + "needle", parent=agent)
        run.tool("other", parent=agent)
    run.end(agent)
    held = HeldRequests(page, "**/matches?*")
    open_run(run.finish())
    rows(page, "worker").locator(".twisty").click()
    box, tally = page.get_by_label("Filter spans"), page.locator(".tally")
    box.fill("needle")
    box.press("Enter")  # Before the answer is here.
    held.waiting()
    held.release()
    expect(tally).to_have_text("hit 1 of 7")
    for key, number in (("Enter", 2), ("Shift+Enter", 1), ("Shift+Enter", 7), ("Enter", 1)):
        page.keyboard.press(key)
        expect(tally).to_have_text(f"hit {number} of 7")
        expect(selected(page)).to_have_attribute("data-name", f"tool_{number - 1}")
    expect(box).to_be_focused()
    for name, number in (("Next hit", 2), ("Previous hit", 1)):
        button(page, name).click()
        expect(tally).to_have_text(f"hit {number} of 7")
    expect(hits(page).locator("mark")).to_have_count(7)
    assert axe() == []


def test_zoom_keeps_the_selection_on_the_axis_and_goes_with_it(page, store, open_run):
    run = RunFile(store)
    for n in range(20):
        run.tool(f"tool_{n}", took=1)
    open_run(run.finish(), "span=3")
    for _ in range(4):
        button(page, "Zoom in").click()
    expect(page).to_have_url(re.compile(r"zoom=1\.875_3\.125"))
    expect(selected(page).locator(".bar")).to_be_visible()
    rows(page, "tool_17").click()
    expect(page).to_have_url(re.compile(r"zoom=16\.875_18\.125"))
    expect(selected(page).locator(".bar")).to_be_visible()
    page.go_back()
    expect(rows(page, "tool_2").locator(".bar")).to_be_visible()


def two_agents(store):
    """The first one's rows arrive above those of the second."""
    run = RunFile(store, age=0)
    first, second = run.start("agent", "first"), run.start("agent", "second", 0.001)
    for n in range(100):
        run.tool(f"tool_{n}", took=0.001, parent=second)
    return run, first


def add_rows(page, run, parent):
    for _ in range(60):
        run.tool("tool_new", took=0.001, parent=parent)
    expect(page.locator(".run-head")).to_contain_text("Tool calls160")


def test_rows_that_arrive_above_the_selection_do_not_move_it(page, store, open_run):
    run, first = two_agents(store)
    open_run(run, "span=53")
    expect(selected(page)).to_have_attribute("data-name", "tool_50")
    place = selected(page).bounding_box()
    add_rows(page, run, first)
    expect(selected(page).locator(".number")).to_have_text("113")
    assert selected(page).bounding_box() == place
    run.finish()


def test_one_who_has_scrolled_away_from_the_selection_stays_there(page, store, open_run):
    run, first = two_agents(store)
    open_run(run, "span=3&q=tool_")
    expect(page.locator(".tally")).to_have_text("hit 1 of 100")
    page.get_by_role("tree").evaluate("box => box.scrollTop = 1700")
    expect(rows(page, "tool_70")).to_be_in_viewport()
    place = rows(page, "tool_70").bounding_box()
    with page.expect_response("**/matches?*"):
        add_rows(page, run, first)
    expect(page.locator(".tally")).to_have_text("hit 61 of 160")
    expect(rows(page, "tool_70")).to_be_in_viewport()
    assert rows(page, "tool_70").bounding_box() == place
    run.finish()


def test_an_error_is_found_where_it_began(page, store, open_run):
    open_run(refund_run(store), "q=payments")
    expect(page.locator(".tally")).to_have_text("hit 1 of 1")
    expect(hits(page)).to_have_attribute("data-name", "issue_refund")
