"""Ask why, send a changed request, fork and keep: for the inspector's owner, and nobody else."""

import json
import os
import shutil
import subprocess

import httpx
import model_server
import pytest
from canned import serving
from example_models import OLD_RULE, refund_desk
from on_page import button, rows, section, tab
from planted import Case, PlantedModel, body_of, obeying
from playwright.sync_api import expect
from support import ROOT, UNSPOOL, cli
from teams import team_on

import unspool

pytestmark = pytest.mark.slow


@pytest.fixture
def models(monkeypatch):
    with model_server.start() as server:
        for name, value in model_server.client_env(server.url).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def refunded(models, tmp_path, monkeypatch):
    """A run that refunds too readily, and what its model has been asked since."""
    asked = []
    models.script = lambda talk: asked.append(talk) or refund_desk(talk)
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "refunds.py", tmp_path)
    assert cli("run", "--no-upload", "refunds.py", "I regret order 3007.").returncode == 0
    asked.clear()
    return unspool.load(), asked


def as_owner(page, inspector, run, query=""):
    page.goto(inspector.experiment_url)
    expect(page).not_to_have_url(inspector.experiment_url)
    page.goto(f"{inspector.url_of(run.id)}?{query}")
    assert "secret" not in page.url


def test_why_is_asked_and_its_cause_is_marked_in_the_prompt(
    page, inspector, refunded, axe, tmp_path
):
    as_owner(page, inspector, refunded[0])
    rows(page, "refund_order").click()
    button(page, "Ask why").first.dblclick()
    expect(section(page, "Why")).to_contain_text("was caused by one sentence, in the instructions")
    (found,) = unspool.explain().why
    expect(section(page, "Why")).to_contain_text("without it 0 of 10 · without as much")
    assert found.calls == len(refunded[1])
    button(page, "Show it in the prompt").click()
    expect(section(page, "System prompt").locator("mark")).to_have_text([OLD_RULE])
    expect(section(page, "System prompt").locator("mark")).to_be_in_viewport()
    assert axe() == []

    unspool.show(file=tmp_path / "run.html")
    page.goto((tmp_path / "run.html").as_uri())
    tab(page, "Explain").click()
    button(page, "Show it in the prompt").click()
    expect(section(page, "System prompt").locator("mark")).to_have_text([OLD_RULE])
    expect(section(page, "Ask why")).to_have_text(f"Ask whyunspool why {found.run[:8]} 7")


def test_causes_are_marked_in_json_and_in_a_tool_and_a_search_can_be_stopped(
    page, inspector, monkeypatch
):
    case = Case(description=["Searches.", "Be <b>generous</b>."], record={"a": 'Él dit "oui" ici.'})
    with PlantedModel(obeying(["generous", "oui"])).running() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        run = unspool.load(model.record(body_of(case, "chat")))
        unspool.why()
        as_owner(page, inspector, run, f"span={run.spans[0].id}")
        marked = ['\\u00c9l dit \\"oui\\" ici.', "Be <b>generous</b>."]
        expect(page.locator("aside mark")).to_have_text(marked)

        model.rule, model.sent = (lambda text: len(model.sent) < 2 or model.closing.wait()), []
        button(page, "Ask why").first.click()
        expect(section(page, "Ask why")).to_contain_text("Estimate: 80 calls")
        button(page, "Stop").click()
        expect(section(page, "Ask why")).to_contain_text("unproven: it was interrupted")


def test_an_edited_request_is_sent_and_its_replies_are_grouped(
    page, inspector, refunded, models, axe
):
    run, asked = refunded
    as_owner(page, inspector, run, f"span={run.span(7).id}")
    trying, new = section(page, "Try a changed request"), page.get_by_label("New replies")
    button(trying, "Edit the request").click()
    trying.get_by_label("the instructions").fill("Refund nothing.")
    button(trying, "Send once").click()
    expect(new).to_contain_text("1 of 1: a text, and no call")
    expect(new).to_contain_text("I cannot refund that order")
    expect(page.get_by_label("Recorded reply")).to_contain_text("refund_order")

    answers = [[("refund_order", {"order_id": n})] for n in [3007] * 7 + [1] * 3]
    models.script = lambda talk: asked.append(talk) or answers.pop()
    trying.get_by_label("Model", exact=True).fill("gpt-4o-mini")
    trying.get_by_role("switch").click()
    body = json.loads(trying.get_by_label("The request as JSON").input_value())
    assert body["instructions"] == "Refund nothing."
    trying.get_by_label("The request as JSON").fill("{")
    button(trying, "Send 10 times").click()
    expect(trying.get_by_role("alert")).to_contain_text("the request is not JSON")
    trying.get_by_label("The request as JSON").fill(json.dumps(body | {"tools": body["tools"][1:]}))
    button(trying, "Send 10 times").click()
    groups = ["7 of 10: refund_order(order_id=3007)", "3 of 10: refund_order(order_id=1)"]
    expect(new.locator(".alike > b")).to_have_text(groups)
    expect(new.locator(".alike").first).to_contain_text("as recorded")
    assert len(asked) == 11 and list(asked[-1].tools) == ["refund_order"] and axe() == []
    assert models.requests[-1]["model"] == "gpt-4o-mini"


def test_a_fork_asks_first_and_then_shows_the_new_run(page, inspector, refunded):
    run, asked = refunded
    as_owner(page, inspector, run, f"span={run.span(7).id}")
    button(page, "Fork from here").click()
    expect(section(page, "Fork the run from here")).to_contain_text("tools are real")
    assert asked == []
    button(page, "Run it live").click()
    expect(page.locator(".byline")).to_contain_text(f"fork of {run.short_id}")
    expect(rows(page, kind="model")).to_have_count(3)
    assert len(asked) == 2


def test_a_run_is_kept_in_a_suite_and_never_at_a_path(page, inspector, refunded, tmp_path):
    as_owner(page, inspector, refunded[0])
    keeping = section(page, "Keep it in a suite")
    keeping.get_by_label("Suite", exact=True).fill("../elsewhere")
    page.keyboard.press("Enter")
    expect(keeping.get_by_role("alert")).to_contain_text("is no name for a suite")
    keeping.get_by_label("Suite", exact=True).fill("refunds")
    page.keyboard.press("Enter")
    expect(keeping).to_contain_text("1 of 1 case `same`")
    assert (tmp_path / "evals" / "refunds" / "cases.toml").exists()


ATTEMPT = """async ([url, orders, secret]) => {
  for (const order of orders) for (const mode of ["cors", "no-cors"]) {
    const headers = {"unspool-secret": secret};
    await fetch(url, {method: "POST", mode, body: JSON.stringify(order), headers}).catch(() => {});
  }
}"""


def test_nobody_else_can_start_or_spend_anything(page, browser, inspector, refunded, tmp_path):
    run, asked = refunded
    url, secret = f"{inspector.address}/api/experiments", inspector.experiment_url.split("=")[-1]
    given = {"run": run.id, "span": "7", "suite": "s"}
    orders = [{"action": action, **given} for action in ("why", "send", "fork", "keep")]
    with (
        serving(lambda *_: (200, {"content-type": "text/html"}, b"<p>")) as other,
        browser.new_page() as foreign,
    ):
        foreign.goto(other.url)
        foreign.evaluate(ATTEMPT, [url, orders, secret])  # Even the secret is of no use there.
    with httpx.Client(trust_env=False) as client:
        wrong = [
            {},
            {"unspool-secret": "x"},
            {"unspool-secret": secret, "origin": "http://127.0.0.1:1"},
        ]
        answers = [client.post(url, json=order, headers=h) for order in orders for h in wrong]
        assert {answer.status_code for answer in answers} == {403}
        for path in ("/", "/api/session", "/api/store", f"/api/runs/{run.id}/html"):
            assert secret not in client.get(inspector.address + path).text
        own = client.get(url, params={"run": run.id}, headers={"unspool-secret": secret})
    page.goto(f"{inspector.url_of(run.id)}?span={run.span(7).id}")
    expect(page.locator("aside")).to_contain_text("open the link that the inspector has printed")
    expect(page.locator("aside form.controls, aside .controls")).to_have_count(0)
    assert (own.json(), asked, len(unspool.runs())) == ([], [], 1) and not (
        tmp_path / "evals"
    ).exists()


def test_only_the_terminal_gets_the_secret(store, tmp_path, monkeypatch):
    (opener := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(opener))
    os.mkfifo(tmp_path / "opened")
    with subprocess.Popen(
        [*UNSPOOL, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address, link = server.stderr.readline().split(";")
            opened = (tmp_path / "opened").read_text().strip()
        finally:
            server.terminate()
    assert opened in address and "secret" not in address and f"{opened}#/?secret=" in link


def test_a_teams_server_offers_the_commands(page, refunded, store, tmp_path):
    run, asked = refunded
    with team_on("folder", tmp_path) as team:
        team.push(store)
        token = team.reader
        order = {"action": "why", "run": run.id, "span": "7"}
        assert team.client(team.writer).post("/api/experiments", json=order).status_code == 403
        page.goto(f"{team.url}/#/runs/{run.id}?span={run.span(7).id}")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(section(page, "Ask why")).to_contain_text("unspool why")
        expect(section(page, "Try a changed request")).to_contain_text("--edit 7")
        expect(page.locator("aside .controls")).to_have_count(0)
    assert asked == []
