"""The timeline tells the story first, and says no more than the run shows."""

from on_page import button, listed, node, rows, section, selected, tab
from playwright.sync_api import expect
from run_files import RunFile

import unspool


def test_plumbing_is_hidden_until_it_is_asked_for_or_found(page, store, open_run):
    run = RunFile(store)
    step = run.start("step", "plan")
    wrapper = run.start("custom", "_ConfigurableModel", parent=step, framework="langchain")
    run.model(["Plan it"], "Two topics", parent=wrapper)
    run.end(wrapper), run.end(step)
    open_run(run.finish())
    expect(rows(page, kind="model")).to_have_attribute("aria-level", "2")
    expect(rows(page)).to_have_count(2)
    page.get_by_label("Filter spans").fill("configurable")
    expect(rows(page, kind="custom")).to_be_visible()
    page.get_by_label("Filter spans").fill("")
    expect(rows(page, kind="custom")).to_have_count(0)
    page.get_by_text("Plumbing").click()
    expect(rows(page, kind="model")).to_have_attribute("aria-level", "3")


def test_a_guess_looks_unlike_a_failure_and_unlike_a_success(page, store, open_run, axe):
    run = RunFile(store)
    run.tool("look_up", {}, {"id": 7, "title": "Login", "error": "customer sees 500"})
    run.tool("pay", {}, {"error": "card declined"})
    run.tool("ship", {}, error="the depot is down")
    open_run(run.finish(), "span=1")
    for name, status in ("look_up", "ok"), ("pay", "seems to have failed"), ("ship", "failed"):
        expect(rows(page, name).get_by_role("img")).to_have_attribute("aria-label", status)
    expect(page.locator(".stats")).to_contain_text("3 (1 failed, 1 seems to have failed)")
    page.keyboard.press("e")
    expect(selected(page)).to_have_attribute("data-name", "pay")
    expect(page.locator("aside")).to_contain_text("Nothing was raised or flagged")
    assert axe() == []
    tab(page, "Graph").click()
    expect(node(page, "pay")).to_have_attribute("data-status", "guessed")
    tab(page, "Explain").click()
    expect(page.get_by_role("region", name="Checks").locator(".finding")).to_have_count(1)


def test_a_crashed_request_shows_its_line_and_what_it_logged(page, store, open_run):
    run = RunFile(store, request={"method": "POST", "path": "/chats/12", "status": 200})
    error = {"type": "KeyError", "message": "'card'", "traceback": "Traceback: in render"}
    reply = run.start("custom", "reply")
    run.note(reply, "log", level="error", logger="chat", text="it <b>failed</b>", error=error)
    run.end(reply)
    open_run(run.finish())
    expect(page.locator(".byline")).to_contain_text("POST /chats/12 → 200")
    expect(rows(page, "reply", status="warning")).to_contain_text("logged")
    expect(section(page, "Logged error")).to_contain_text("it <b>failed</b>")
    expect(section(page, "Logged error")).to_contain_text("KeyError: 'card'")


def test_a_loops_turns_leave_the_numbers_to_its_calls(page, visit):
    run = unspool.load(visit("openai_loop", "span=2"))
    expect(selected(page)).to_have_attribute("id", f"row-{run.span(2).id}")
    expect(rows(page, "turn 1").locator(".number")).to_have_text("")
    expect(rows(page, kind="model").last.locator(".number")).to_have_text(str(run.spans[-1].row))


def test_a_problems_list_opens_each_run_at_that_problems_span(page, store, inspector):
    for age in (20, 10):
        run = RunFile(store, age=age)
        run.tool("look_up", {}, error="the bank is closed")
        run.tool("pay", {}, error=f"card {age} declined")
        run.finish()
    page.goto(f"{inspector.url}#/problems")
    page.get_by_role("link", name="card … declined").click()
    listed(page).first.click()
    expect(selected(page)).to_contain_text("card 10 declined")
    button(page, "Next run").click()
    expect(selected(page)).to_contain_text("card 20 declined")
