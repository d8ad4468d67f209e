"""The page of an eval."""

import pytest
from desk import BROKEN, TWICE
from on_page import button, listed, selected, tab
from playwright.sync_api import expect
from run_files import RunFile
from support import cli

import unspool
from unspool.evals.result import (
    SUMMARY_LABEL,
    CaseResult,
    CheckResult,
    EvalTotals,
    Evaluation,
    Trial,
)
from unspool.model.keys import Info

pytestmark = pytest.mark.slow

KEPT, NEW = "We refund 50 dollars. <b>Bye</b>", "We refund 80 dollars. <b>Bye</b>"


@pytest.fixture
def evaluation(store):
    """Its second case is worse in one try of two. The store lacks the first case's kept run."""
    summary = RunFile(store, "eval refunds", age=1, meta=SUMMARY_LABEL | {"suite": "refunds"})
    kept = RunFile(store)
    kept.tool("refund", {"usd": 50})
    kept.finish()
    new = RunFile(store, age=5, replay_of=kept.id, meta={"eval": summary.id})
    new.tool("refund", {"usd": 80})
    new.finish()
    checks, reasons = [CheckResult("polite", True, False, "too curt")], ["refund: 50 became 80"]
    trials = [Trial(None, "same", answer=KEPT), Trial(new.id, "worse", reasons, checks, NEW, True)]
    same = Trial(new.id, "same", answer="Hello", complete=True)
    cases = [
        CaseResult(
            "greeting", "0" * 16, [], "same", [], kept_file="evals/a b.jsonl", trials=[same]
        ),
        CaseResult(
            "late-fee", kept.id, [], "worse", reasons, True, kept_answer=KEPT, trials=trials
        ),
    ]
    totals = EvalTotals(cases=2, same=1, worse=1, left_out=["late-fee"])
    when = "2026-12-22T10:00:00+00:00"
    found = Evaluation(summary.id, "refunds", when, 1, 2, [], None, "1 is worse", totals, cases)
    summary.write("info", data={Info.EVAL: found.to_json()})
    return summary.finish()


def test_an_eval_shows_the_old_answer_beside_the_new_and_opens_compare(
    page, inspector, evaluation, axe
):
    page.goto(inspector.url)
    tab(page, "Evals").click()
    page.get_by_role("link", name="1 worse").click()
    expect(page.locator(".case-head b")).to_have_text(["late-fee", "greeting"])
    expect(page.get_by_text("the cases that ended early: late-fee")).to_be_visible()
    case = page.get_by_role("article", name="late-fee")
    expect(case.locator(".answer > .long-text")).to_have_text([KEPT, NEW])
    expect(case.locator("mark")).to_have_text(["50", "80"])
    expect(case.locator(".checks")).to_have_text("politepassed → failed too curt")
    assert axe() == []

    case.get_by_role("link", name="Compare step by step").click()
    expect(page.locator(".verdict-box mark")).to_have_text(["50", "80"])
    tab(page, f"eval {evaluation.id[:8]}").click()
    button(case, "try 1: same").click()
    expect(case.locator(".answer > .long-text")).to_have_text([KEPT, KEPT])


def test_an_evals_run_opens_its_page_which_offers_no_missing_kept_run(page, inspector, evaluation):
    page.goto(inspector.url)
    row = page.get_by_role("row", name="eval refunds")
    expect(row).not_to_contain_text("$0")
    expect(row.locator(".status")).to_have_count(0)  # A green tick would say that it passed.
    listed(row).click()
    page.get_by_role("link", name="1 same").click()
    expect(page.locator(".case")).to_have_count(1)
    button(page, "greeting").click()
    expect(page.locator(".case code")).to_have_text("unspool import 'evals/a b.jsonl'")
    expect(page.get_by_role("link", name="Compare")).to_have_count(0)


def test_a_real_eval_leads_to_the_step_that_is_gone_in_a_run_of_its_suite(page, inspector, desk):
    desk.keep(TWICE, BROKEN)
    for run in unspool.runs():
        assert cli("rm", run.id).returncode == 0
    desk.rule("twice")
    assert cli("eval", "desk").returncode == 1
    page.goto(f"{inspector.url}#/evals/last")
    worse = page.locator(".case").first
    expect(worse).to_contain_text("no longer calls refund(order=2)")
    expect(worse.locator(".answer > .long-text")).to_have_text(["Refunded.", "No refund."])
    worse.get_by_role("link", name="Compare step by step").click()
    gone = page.locator(".pair", has_text="only A has this step")
    expect(gone.filter(has_text="order=2")).to_contain_text("refund")
    gone.filter(has_text="order=2").get_by_role("link").click()
    expect(selected(page)).to_contain_text("order=2")

    page.goto(f"{inspector.url}#/evals/last")
    worse.get_by_role("link", name="of the kept run").click()
    expect(selected(page)).to_have_attribute("data-kind", "model")
    assert unspool.runs("-is:replay") == []
