"""What the pages about many runs say while they wait, and what Back brings back."""

import os
import re
import subprocess
import sys

import pytest
from held_requests import HeldRequests
from on_page import button, listed, tab
from playwright.sync_api import expect
from run_files import RunFile
from shop import shop_runs
from teams import team_on

from unspool.server.access import SharedToken
from unspool.server.serving import Inspector

pytestmark = pytest.mark.slow


def test_a_slow_search_shows_no_other_runs_and_not_every_key_asks(page, inspector, store):
    shop_runs(store, 12)
    held = HeldRequests(page, "**/api/runs?query=*")
    page.goto(inspector.url)
    expect(listed(page)).to_have_count(12)
    with page.expect_request("**/api/runs?query=chargeback*"):
        page.get_by_role("searchbox").evaluate(
            """box => [..."chargeback"].forEach(key => {
                box.value += key;
                box.dispatchEvent(new Event("input"));
            })"""
        )
    expect(page.get_by_text("Searching…")).to_be_visible()
    expect(listed(page)).to_have_count(0)
    assert len(held.waiting()) == 1
    held.release()
    expect(listed(page)).to_have_text(["ticket-10"])


def test_while_the_index_is_built_the_list_says_so_and_claims_no_absence(page, inspector, store):
    shop_runs(store, 12)
    early = {"runs": [], "problems": [], "count": 0, "indexing": {"done": 3, "total": 12}}
    indexing = True
    page.route(
        "**/api/runs?*", lambda route: route.fulfill(json=early) if indexing else route.continue_()
    )
    page.goto(f"{inspector.url}#/?q=chargeback")
    expect(page.locator(".banner")).to_contain_text("Indexing, 3 of 12 runs")
    expect(page.get_by_text("No run matches")).to_have_count(0)
    indexing = False
    expect(listed(page)).to_have_text(["ticket-10"])
    expect(page.locator(".banner")).to_have_count(0)


def test_back_returns_to_row_351(page, inspector, store):
    for n in range(420):
        RunFile(store, f"run-{n + 1}", age=100 + n).finish()
    page.goto(inspector.url)
    for shown in (200, 300, 400):
        button(page, "Show 100 more").click()
        expect(listed(page)).to_have_count(shown)
    tab(page, "run-351").click()
    expect(page.get_by_role("group", name="Runs of the list")).to_contain_text("run 351 of 420")
    page.go_back()
    expect(tab(page, "run-351")).to_be_in_viewport()
    expect(tab(page, "run-351")).to_be_focused()


def test_the_worst_tool_is_shown_however_the_table_is_sorted(page, inspector, store):
    run = RunFile(store)
    for n in range(60):
        run.tool(f"common_{n % 30}")
    run.tool("rare", error="always")
    run.finish()
    page.goto(f"{inspector.url}#/overview")
    tools = page.get_by_role("region", name="Tools")
    names = tools.get_by_role("rowheader")
    expect(names.first).to_have_text("rare")
    button(tools, "Calls").click()
    expect(names.first).to_have_text(re.compile("common"))
    expect(names.last).to_have_text("rare")
    expect(button(tools, "Show more")).to_be_visible()


def test_a_days_cost_is_a_lower_bound_where_a_call_has_no_price(page, inspector, store):
    run = RunFile(store)
    run.model(["Hi"], "Hello")
    run.model(["Hi"], "Hello", name="house-model")
    run.finish()
    page.goto(f"{inspector.url}#/overview")
    chart = page.get_by_role("region", name="Cost by day")
    expect(chart.locator(".swatch")).to_have_text("≥ $0.0028")
    expect(chart.get_by_role("link")).to_have_accessible_name(re.compile(r"cost ≥ \$0.0028"))


def follow_the_page(page, folder, token=""):
    """Run the commands that an empty page shows, with an empty program."""
    expect(page.get_by_text("No runs yet")).to_be_visible()
    script = "\n".join(page.locator(".command code").all_text_contents())
    (folder / "agent.py").touch()
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = ["bash", "-ec", script.replace("=TOKEN", f"={token}")]
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True)


def test_an_empty_page_names_its_store_and_a_command_that_fills_it(page, tmp_path):
    with Inspector(folder := tmp_path / "my runs", port=0, open=False) as inspector:
        for address in ("#/problems", "#/overview", "#/"):
            page.goto(inspector.url + address)
            expect(page.locator(".empty p code").first).to_have_text(str(folder))
        follow_the_page(page, tmp_path)
        expect(listed(page)).to_have_text(["agent.py"])


def test_the_commands_on_a_teams_empty_page_bring_old_and_new_runs(page, store, tmp_path):
    RunFile(store, "earlier").finish()
    with team_on("folder", tmp_path) as team:
        page.goto(team.url)
        page.get_by_label("Token").fill(team.reader)
        page.keyboard.press("Enter")
        follow_the_page(page, tmp_path, team.writer)
        expect(listed(page)).to_have_text(["agent.py", "earlier"])


def test_two_servers_on_one_host_both_stay_signed_in(page, store):
    tokens = ("the-first-made-up-token", "the-second-made-up-token")
    first, second = (Inspector(store, port=0, open=False, tokens=SharedToken(t)) for t in tokens)
    with first, second:
        for server, token in zip((first, second), tokens, strict=True):
            page.goto(server.url)
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(button(page, "Sign out")).to_be_visible()
        button(page, "Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.goto(first.url)
        expect(page.get_by_text("No runs yet")).to_be_visible()


CUT_OR_COVERED = """selectors => selectors.flatMap(selector => {
    const found = [...document.querySelectorAll(selector)];
    return found.length ? found.filter(one => {
        one.scrollIntoView({ block: "center" });
        const { left, right, top, height } = one.getBoundingClientRect();
        const onTop = x => one.contains(document.elementFromPoint(x, top + height / 2));
        return right - left < 6 || right > innerWidth || !onTop(left + 3) || !onTop(right - 3);
    }).map(one => one.outerHTML.slice(0, 120)) : [`no ${selector}`];
})"""


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_long_names_and_a_narrow_window_hide_no_control(page, inspector, store, width):
    run = RunFile(store, "customer_support_escalation_workflow_v22", groups=["chat-" + "7" * 35])
    for _ in range(2):
        step = run.start("step", "hop", run.last + 1)
        run.model(["Hello"], "Hi", parent=step)
        run.tool("pay", parent=step, error="declined")
        run.note(step, "snapshot", nodes=["a"])
        run.end(step)
    run.finish()
    page.set_viewport_size({"width": width, "height": 740})
    bar = [".top .tabs a", ".toolbar > :is(select, button, .search-box, .dropdown, .switch)"]
    for address, controls in {
        "#/": ["a.opens", "a.group"],
        "#/problems": [".problem .size", ".trend", ".problem dd"],
        "#/overview": [".stats a"],
        f"#/runs/{run.id}?at=1": [".byline a", ".tabs a", ".stepper > *", ".thumbs button"],
        f"#/groups/{'chat-' + '7' * 35}": [".turn-foot > a", ".thumbs button"],
    }.items():
        page.goto(inspector.url + address)
        for control in controls:
            expect(page.locator(control).last).to_be_visible()
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate(CUT_OR_COVERED, bar + controls) == [], address
        assert page.evaluate("document.documentElement.scrollWidth") == width
