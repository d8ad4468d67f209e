"""The query of the pages about many runs: it stays, and says why it cannot match."""

import pytest
from on_page import button, listed, tab
from playwright.sync_api import expect
from run_files import RunFile
from shop import shop_runs

pytestmark = pytest.mark.slow


def test_the_query_stays_from_page_to_page(page, inspector, store):
    shop_runs(store)
    page.goto(inspector.url)
    box, status = page.get_by_label("Search runs"), page.get_by_label("Status", exact=True)
    box.fill("customer=acme")
    status.select_option("failed")
    button(page, "Duration").click()
    for name in ("Overview", "Problems"):
        tab(page, name).click()
        expect(page.locator("h1")).to_have_text(name)
        expect(box).to_have_value("customer=acme")
        expect(status).to_have_value("failed")
    expect(page.locator(".tally")).to_have_text("1 problem in 2 runs")

    page.locator(".example").first.click()
    page.get_by_label("Filter spans").fill("payment")
    page.reload()
    tab(page, "Evals").click()
    tab(page, "Runs").click()
    expect(listed(page)).to_have_text(["ticket-15", "ticket-0"])

    listed(page).first.click()
    tab(page, "Runs").click()
    box.fill("")
    page.go_back()
    tab(page, "Overview").click()
    expect(box).to_have_value("customer=acme")
    box.fill("")
    tab(page, "Runs").click()
    expect(listed(page)).to_have_count(6)


@pytest.mark.parametrize("name", ["Runs", "Problems", "Overview"])
def test_a_query_that_cannot_match_says_why(page, inspector, store, name):
    shop_runs(store, 6)
    page.goto(inspector.url)
    tab(page, name).click()
    expect(page.locator("h1")).to_have_text(name)
    for typed, said in (
        ("-chargeback", "a minus works only before a term"),
        ("custmer=acme", "did you mean customer=acme?"),
        ("tool:lookup", "did you mean tool:lookup_order?"),
    ):
        page.get_by_label("Search runs").fill(typed)
        expect(page.get_by_role("alert")).to_contain_text(said)


def test_a_running_run_sorts_by_its_time_so_far_and_overtakes(page, inspector, store):
    for name, took in (("long", 5000), ("close", 106), ("short", 10)):
        (run := RunFile(store, name, age=9000)).tool("work", took=took)
        run.finish()
    running = RunFile(store, "running", age=100)
    page.goto(f"{inspector.url}#/?sort=duration")
    expect(listed(page)).to_have_text(["long", "running", "close", "short"])
    running.finish()
