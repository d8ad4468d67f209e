"""Runs as they happen."""

import re
from pathlib import Path

import check
from on_page import node, rows, section, selected, tab
from playwright.sync_api import expect
from run_files import RunFile
from support import UNSPOOL

from unspool.server.serving import Inspector

PROGRAMS = Path(__file__).parent / "programs"


def test_parallel_tools_are_both_seen_running_and_a_kill_interrupts(page, inspector, tmp_path):
    page.goto(inspector.url)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    with check.launch([*UNSPOOL, "run", PROGRAMS / "gated_tools.py"], cwd=tmp_path) as program:
        page.get_by_role("link", name="gated_tools.py").click()
        running = rows(page, "get_weather", status="running")
        expect(running).to_have_count(2)
        running.filter(has_text="Tokyo").click()
        expect(section(page, "Input")).to_contain_text("city: Tokyo")
        tab(page, "Graph").click()
        expect(node(page, "get_weather")).to_have_attribute("data-status", "running")
        place = node(page, "get_weather").bounding_box()

        (tmp_path / "Tokyo").touch()
        expect(section(page, "Output")).to_contain_text("Tokyo is sunny")
        expect(running).to_contain_text(["Paris"])
        assert node(page, "get_weather").bounding_box() == place

        program.kill()
        expect(page.locator(".headline")).to_contain_text("interrupted")
        expect(rows(page, "get_weather", status="interrupted")).to_contain_text(["Paris"])
        expect(selected(page)).to_contain_text("Tokyo")


def test_streamed_text_appears_while_the_call_runs(page, inspector):
    page.goto(inspector.url)
    program = [*UNSPOOL, "run", check.program("anthropic_stream")]
    with check.launch(program, {"PROMPT": "one two " * 200}, delay=0.1):
        page.locator("a.opens").click()
        call = rows(page, kind="model", status="running")
        expect(call).to_contain_text("Reply to: one two")
        call.click()
        expect(section(page, "Reply")).to_contain_text("one two one two one two")
        expect(call).to_have_count(1)


def test_after_a_restart_there_is_no_gap_and_no_duplicate(page, store):
    run = RunFile(store, age=0)
    run.tool("before")
    with Inspector(store, run.id, port=0, open=False) as first:
        page.goto(first.url)
        expect(rows(page)).to_have_count(1)
    expect(page.get_by_text("The connection to the server is lost")).to_be_visible()
    run.tool("meanwhile")
    with Inspector(store, port=first.port, open=False):
        expect(rows(page, "meanwhile")).to_be_visible()
        run.tool("after")
        expect(rows(page).locator(".name")).to_have_text(["before", "meanwhile", "after"])
        expect(page.locator(".banner")).to_have_count(0)
    run.finish()


def test_a_link_opened_before_its_run_exists_shows_it_when_it_does(
    page, inspector, store, tmp_path
):
    run = RunFile(tmp_path / "elsewhere")
    run.tool("late")
    run.finish()
    page.goto(inspector.url_of(run.id))
    expect(page.get_by_role("alert")).to_contain_text("no run matches")
    (tmp_path / "elsewhere").rename(store)
    expect(rows(page, "late")).to_be_visible()


def test_following_the_end_yields_when_the_user_scrolls(page, inspector, store):
    run = RunFile(store, age=0)
    page.goto(inspector.url_of(run.id))
    expect(page.get_by_text("The program has started")).to_be_visible()
    for number in range(100):
        run.tool(f"tool_{number}", took=0.001)
    expect(rows(page, "tool_99")).to_be_in_viewport()

    rows(page, "tool_99").hover()
    page.mouse.wheel(0, -5000)
    expect(rows(page, "tool_0")).to_be_in_viewport()
    expect(page.get_by_role("switch", name="Follow")).not_to_be_checked()
    run.tool("latest")
    expect(page.locator(".run-head")).to_contain_text("101")
    expect(rows(page, "tool_0")).to_be_in_viewport()

    page.get_by_role("switch", name="Follow").check()
    expect(rows(page, "latest")).to_be_in_viewport()
    run.finish()


def test_a_group_is_a_live_chat(page, inspector, store, visit):
    visit("agents_grouped")
    page.get_by_role("link", name="thread-42").click()
    expect(page.locator(".turn .user")).to_have_text(["Suggest a city.", "Why that one?"])
    expect(page.locator(".turn .reply").last).to_have_text("Reply to: Why that one?")
    expect(rows(page)).to_have_count(0)

    run = RunFile(store, age=0, groups=["thread-42"])
    agent = run.start("agent", "Assistant", input="And in winter?")
    expect(page.locator(".turn").last).to_contain_text(re.compile(r"And in winter\?.*Working"))
    run.end(agent, output="Take a **coat**.")
    expect(page.locator(".turn .reply").last).to_have_text("Take a **coat**.")
    page.get_by_role("switch", name="Markdown").check()
    expect(page.locator(".turn .reply strong")).to_have_text("coat")
    run.finish()

    page.get_by_role("switch", name="Show timeline").check()
    expect(page.get_by_role("tree")).to_have_count(3)
    rows(page, kind="model").last.click()
    expect(section(page, "New messages")).to_contain_text("Why that one?")
    expect(page.get_by_role("textbox")).to_have_count(0)
