"""Compare and Explain."""

import shutil

import pytest
from on_page import selected, tab
from playwright.sync_api import expect
from run_files import RunFile
from support import ROOT

import unspool
from unspool.store.locate import run_path

pytestmark = pytest.mark.slow


def test_compare_shows_each_change_and_what_it_ignored_against_no_replay(page, store, open_run):
    rule = "Refund up to {} dollars. " + "Be brief and kind. " * 20 + "Sign as {}."
    runs = []
    for age, replay, limit, name, year, uuid in (
        (30, False, 50, "Ada", 2019, "1b4e28ba-2fa1-41d2-883f-0016d3cca427"),
        (20, True, 50, "Ada", 2019, "1b4e28ba-2fa1-41d2-883f-0016d3cca427"),
        (10, False, 80, "Grace", 2024, "6ecd8c99-4036-403d-bf84-cf8400f67836"),
    ):
        run = RunFile(store, age=age, **({"replay_of": runs[0].id} if replay else {}))
        run.model([rule.format(limit, name)], "Fine")
        run.tool("lookup", None, {"created_at": f"{year}-03-01T10:00:00Z", "request": uuid})
        runs.append(run.finish())
    open_run(run, "view=compare")
    expect(page.get_by_label("The other run")).to_have_value(runs[0].id)
    marks = page.get_by_role("region", name="Steps").locator("mark")
    expect(marks).to_have_text(["50", "80", "Ada", "Grace", "2019", "2024"])
    expect(page.get_by_role("region", name="Ignored")).to_contain_text("presumed generated")


def test_compare_links_to_the_call_where_the_runs_part(page, store, open_run):
    runs = [RunFile(store, age=age) for age in (20, 10)]
    for run, usd in zip(runs, (50, 80), strict=True):
        run.tool("lookup")
        run.tool("refund", {"usd": usd})
        run.finish()
    for side, usd in (("A", 50), ("B", 80)):
        open_run(runs[1], "view=compare")
        page.locator(".verdict-box").get_by_role("link", name=f"Open row 2 of {side}").click()
        expect(selected(page)).to_contain_text(f"usd={usd}")


def test_explain_warns_of_a_repeated_call_and_not_of_a_tickets_title(page, store, open_run):
    for calls, look in ((1, "ok"), (4, "warning")):
        run = RunFile(store)
        agent = run.start("agent", "helper")
        for _ in range(calls):
            run.tool("get_ticket", {"id": 7}, {"id": 7, "title": "Unable to log in"}, parent=agent)
        run.end(agent)
        open_run(run.finish(), "view=explain")
        expect(page.locator(".verdict-box .status")).to_have_attribute("aria-label", look)


def test_compare_and_explain_on_recordings_of_a_real_model(page, store, open_run):
    runs = {}
    for name in ("first", "again", "down"):
        runs[name] = run = unspool.load(ROOT / "tests/fixtures/real_model" / f"{name}.jsonl")
        (path := run_path(store, run.id, run.started)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(run.path, path)
    verdict = page.locator(".verdict-box")
    open_run(runs["again"], f"view=compare&with={runs['first'].id}")
    expect(verdict).to_contain_text("The runs took the same steps")
    tab(page, "Explain").click()
    expect(verdict.locator(".status")).to_have_attribute("aria-label", "ok")

    open_run(runs["down"], f"view=compare&with={runs['first'].id}")
    expect(page.locator(".pair.changed")).to_contain_text(["only B failed", "the reply differs"])
    tab(page, "Explain").click()
    expect(verdict).to_contain_text("the weather service did not answer")
