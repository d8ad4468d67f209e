"""The filter, the time axis and the address of a run's page."""

import re

import pytest
from held_requests import HeldRequests
from on_page import button, rows, section, selected
from playwright.sync_api import expect
from run_files import RunFile, refund_run
from support import cli

import unspool

pytestmark = pytest.mark.slow


def test_a_slow_or_failed_search_is_not_shown_as_no_match(page, store, open_run):
    held = HeldRequests(page, "**/matches?*")
    open_run(refund_run(store))
    page.get_by_label("Filter spans").fill("any news")
    expect(page.locator(".tally")).to_have_text("Searching…")
    expect(page.get_by_text("No span matches")).to_have_count(0)
    held.waiting()[0].fulfill(status=500, json={"error": "the store cannot be read"})
    expect(page.locator(".timeline .banner")).to_contain_text("the store cannot be read")
    expect(page.get_by_text("No span matches")).to_have_count(0)


def test_the_filter_counts_every_hit_unfolds_them_and_keeps_the_selection(page, store, open_run):
    run = RunFile(store)
    for _ in range(2):
        agent = run.start("agent", "worker")
        for n in range(1200):
            run.tool("fetch", output="padding " * 30 + "猫" * (n % 2), parent=agent)
        run.end(agent)
    open_run(run.finish())
    button(page, "Collapse all").click()
    expect(rows(page)).to_have_count(2)
    page.get_by_label("Filter spans").fill("猫")
    expect(page.locator(".tally")).to_have_text("1,200 of 2,402 spans")

    rows(page, "fetch").first.click()
    page.keyboard.press("End")
    expect(selected(page).locator(".number")).to_have_text("2402")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Filter spans")).to_have_value("")
    expect(selected(page).locator(".number")).to_have_text("2402")
    expect(selected(page)).to_be_in_viewport()


def test_a_tool_that_was_killed_has_its_time_and_is_the_trouble(page, store, open_run):
    run = RunFile(store)
    agent = run.start("agent", "worker")
    run.tool("quick", parent=agent, took=1)
    run.start("tool", "hang", parent=agent)
    run.write("exit", 13, status="interrupted", data={"signal": "SIGKILL"})
    open_run(run.die(), "span=2")
    hang = rows(page, "hang")
    expect(hang.locator(".time")).to_have_text("≥12.0s")
    bar, track = (hang.locator(part).bounding_box()["width"] for part in (".bar", ".track"))
    assert bar / track == pytest.approx(12 / 13, abs=0.01)
    page.keyboard.press("e")
    expect(selected(page)).to_have_attribute("data-name", "hang")


def test_the_address_fixes_the_run_keeps_the_zoom_and_names_an_unknown_span(page, inspector, store):
    run = refund_run(store)
    page.goto(f"{inspector.url}#/runs/last?span=99")
    expect(page).to_have_url(re.compile(f"{run.id}\\?span=99"))
    expect(page.get_by_text("This run has no span 99")).to_be_visible()

    rows(page, "lookup_order").click()
    page.keyboard.press("f")
    expect(page).to_have_url(re.compile("zoom=0.995_1.105"))
    ticks = page.locator(".tick").all_inner_texts()
    refund_run(store, "newer", age=5)
    page.reload()
    expect(page.locator(".tick")).to_have_text(ticks)
    expect(page.locator("h1")).to_have_text("support")


def test_a_run_that_is_removed_while_open_says_so(page, store, open_run):
    open_run(run := refund_run(store))
    expect(rows(page, "lookup_order")).to_be_visible()
    assert cli("rm", run.id).returncode == 0
    expect(page.get_by_role("alert")).to_contain_text("has been removed")
    expect(page.locator(".headline")).to_have_count(0)


def test_unknown_tokens_and_prices_are_not_shown_as_nothing(page, store, open_run):
    run = RunFile(store)
    agent = run.start("agent", "worker")
    run.model(["Hi"], "Hello", parent=agent)
    run.model(["Hi"], "Hello", parent=agent, name="house-model")
    run.model(["Hi"], "Hello", parent=agent, name="silent-model", usage=None)
    run.end(agent)
    page.set_viewport_size({"width": 1700, "height": 900})
    open_run(run.finish(), "span=3")
    tokens = ["≥ 2,000 → 200", "1,000 → 100", "1,000 → 100", "?"]
    expect(rows(page).locator(".tokens")).to_have_text(tokens)
    expect(rows(page).locator(".cost")).to_have_text(["≥ $0.0028", "$0.0028", "?", "?"])
    expect(page.locator("aside")).to_contain_text("no price is known for this model")


def test_a_request_and_printed_output_are_shown(page, store, open_run):
    run = RunFile(store)
    step = run.start("step", "checkout")
    attrs = {"method": "GET", "host": "shop.test", "path": "/cart", "status": 200}
    run.end(run.start("http", "GET shop.test/cart", parent=step, **attrs), 1)
    for text in ("one <b>\n", "two\n"):
        run.note(step, "output", text=text)
    run.end(step)
    open_run(run.finish(), "span=1")
    expect(selected(page).locator(".mark")).to_have_text("printed")
    assert section(page, "Printed").locator(".value").inner_text() == "one <b>\ntwo\n"

    rows(page, kind="http").click()
    expect(selected(page).locator(".preview")).to_have_text("→ 200")
    expect(section(page, "Request")).to_contain_text(
        "not kept. To keep it, record with --tape shop"
    )


def test_an_inferred_span_says_that_it_is(page, recorded, store, open_run):
    source = recorded("openai_loop").path
    run, copy = unspool.load(source), store / "runs" / source.parent.name / source.name
    tools = [span.id for span in run.spans if span.kind == "tool"]
    lines = source.read_text().splitlines(keepends=True)
    copy.parent.mkdir(parents=True)
    copy.write_text("".join(line for line in lines if not any(id in line for id in tools)))
    open_run(run)
    expect(rows(page, "get_weather").locator(".mark")).to_have_text("inferred")
    rows(page, "get_weather").locator(".name").click()
    expect(page.locator("aside")).to_contain_text("It was not seen running")


@pytest.mark.parametrize(
    ("receipt", "words"),
    [
        ({"status": "faithful", "output": "differs"}, "Same calls, other output"),
        ({"status": "faithful", "inexact": ["a `Cart` came back as a dict"]}, "Cart"),
        ({"status": "diverged", "mismatches": ["1 recorded call was never made"]}, "never made"),
    ],
)
def test_a_replay_that_ended_well_tells_what_its_receipt_doubts(
    page, store, open_run, receipt, words
):
    run = RunFile(store, replay_of="0" * 16)
    run.write("info", data={"receipt": receipt})
    open_run(run.finish())
    expect(page.locator(".banner")).to_contain_text(words)
