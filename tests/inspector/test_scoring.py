"""Scores on a run, a span and a turn of a chat; and the chat itself."""

import pytest
from held_requests import HeldRequests
from on_page import button, rows, section
from playwright.sync_api import expect
from run_files import RunFile, refund_run
from teams import team_on

import unspool

pytestmark = pytest.mark.slow


def stored(run):
    return [(s.span, s.name, s.value, s.comment) for s in unspool.load(run.id).scores]


def test_a_score_is_given_edited_and_removed_by_mouse_and_key(page, store, open_run, axe):
    open_run(run := refund_run(store))
    of_run, of_span = (
        page.get_by_role("group", name=f"Scores of the {n}") for n in ("run", "span")
    )
    button(of_run, "This run was not helpful").click()
    expect(of_run.locator(".given")).to_contain_text("helpful 0")
    page.keyboard.press("c")
    page.keyboard.type("<b>go</b> back")  # Its letters are keys too.
    assert axe() == []
    page.keyboard.press("Enter")
    expect(of_run.locator("q")).to_have_text("<b>go</b> back")
    assert stored(run) == [(None, "helpful", 0, "<b>go</b> back")]

    page.keyboard.press("C")
    of_span.get_by_label("Score's name").fill("tone")
    of_span.get_by_label("Value").fill("0.5")
    button(of_span, "Save").click()
    expect(page.locator(".review-bar a.given")).to_contain_text("row 4 tone 0.5")
    button(of_run, "Remove helpful").click()
    expect(of_run.locator(".given")).to_have_count(0)
    assert stored(run) == [(unspool.load(run.id).span(4).id, "tone", 0.5, None)]


def test_a_score_that_was_not_stored_says_so_and_keeps_the_comment(page, store, open_run):
    held = HeldRequests(page, "**/api/scores")
    open_run(refund_run(store))
    button(page, "Score run").click()
    page.get_by_label("Comment", exact=True).fill("a long thought")
    page.keyboard.press("Enter")
    held.waiting()[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_label("Comment", exact=True)).to_have_value("a long thought")


def test_a_reader_and_a_saved_file_show_scores_and_offer_none(page, store, tmp_path):
    unspool.score(refund_run(store).id, "helpful", 0, comment="rude")
    unspool.show(file=tmp_path / "run.html")
    with team_on("folder", tmp_path) as team:
        team.push(store)
        given = {"run": "last", "name": "helpful", "value": 0, "comment": "rude"}
        team.client(team.tokens.create("shop", "score")).post("/api/scores", json=given)
        page.goto(f"{team.url}#/runs/last")
        page.get_by_label("Token").fill(team.reader)
        page.keyboard.press("Enter")
        expect(button(page, "Sign out")).to_be_visible()
        for address in (page.url, (tmp_path / "run.html").as_uri()):
            page.goto(address)
            expect(page.locator(".given")).to_contain_text("rude")
            expect(page.locator(".thumbs")).to_have_count(0)


def chat_of(store, turns):
    runs = []
    for n in range(turns):
        run = RunFile(store, age=1000 - n * 10, groups=["g"])
        run.model([f"Question {n + 1}"], "An answer.\n" * 4)
        runs.append(run.finish())
    return runs


def test_a_turn_is_scored_by_key(page, inspector, store):
    first, _ = chat_of(store, 2)
    page.goto(f"{inspector.url}#/groups/g")
    expect(page.locator(".thumbs")).to_have_count(2)
    page.keyboard.press("k")
    expect(page.locator(".turn").first).to_have_attribute("aria-current", "true")
    page.keyboard.press("b")
    expect(page.locator(".turn").first.locator(".given")).to_contain_text("helpful 0")
    assert stored(first) == [(unspool.load(first.id).span(1).id, "helpful", 0, None)]


def test_back_returns_to_the_second_turn_of_a_long_chat(page, inspector, store):
    chat_of(store, 35)
    page.goto(f"{inspector.url}#/groups/g")
    button(page, "Show earlier turns").click()
    second = page.locator(".turn", has=page.get_by_text("Question 2", exact=True))
    button(second, "Timeline").click()
    second.get_by_role("link", name="run").click()
    expect(section(page, "Messages")).to_contain_text("Question 2")
    page.go_back()
    expect(second).to_be_in_viewport()
    expect(rows(second)).to_have_count(1)


def test_a_turn_that_crashed_before_any_call_is_a_failed_turn(page, inspector, store):
    chat_of(store, 1)
    RunFile(store, age=5, groups=["g"]).finish(1)
    page.goto(f"{inspector.url}#/groups/g")
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.locator(".turn .failure")).to_have_text("The program ended with exit status 1")


def test_a_comment_begun_before_its_rating_is_stored_keeps_both(page, store, open_run):
    held = HeldRequests(page, "**/api/scores")
    open_run(run := refund_run(store))
    expect(button(page, "Score run")).to_be_visible()
    page.keyboard.type("bctoo ")
    assert len(held.waiting()) == 1
    held.release()
    expect(page.locator(".given")).to_contain_text("helpful 0")
    page.keyboard.type("slow\n")
    expect(page.locator(".given q")).to_have_text("too slow")
    assert stored(run) == [(None, "helpful", 0, "too slow")]
