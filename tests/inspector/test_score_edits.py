"""A score stores what was meant, and shows wherever its run or span does."""

import pytest
from held_requests import HeldRequests
from on_page import button, rows, selected, tab
from playwright.sync_api import expect
from run_files import RunFile, refund_run
from support import cli

import unspool

pytestmark = pytest.mark.slow


def stored(run):
    return [(s.name, s.value, s.comment) for s in unspool.scores(run.id)]


def scores_of(page, noun="run"):
    return page.get_by_role("group", name=f"Scores of the {noun}")


def comment(scope):
    return scope.get_by_label("Comment", exact=True)


def save(scope):
    button(scope, "Save").click()
    expect(scope.locator("form")).to_have_count(0)


def test_editing_a_comment_or_a_name_changes_that_score_and_no_more(page, store, open_run):
    run = refund_run(store)
    unspool.score(run.id, "note", comment="frist")
    unspool.score(run.id, "tnoe", "007", comment="two\nlines")
    open_run(run)
    button(page, "Edit note").click()
    comment(page).fill("first")
    save(page)
    button(page, "Edit tnoe").click()
    page.get_by_label("Score's name").fill("tone")
    save(page)
    assert stored(run) == [("note", None, "first"), ("tone", "007", "two\nlines")]


def test_a_thumb_joins_the_comment_before_it_and_another_score_can_be_added(page, store, open_run):
    open_run(run := refund_run(store))
    button(page, "Score run").click()
    comment(page).fill("slow")
    save(page)
    button(page, "This run was not helpful").click()
    expect(page.locator(".given")).to_contain_text(["helpful 0 slow"])
    button(page, "Add another score").click()
    page.keyboard.type("tone")
    page.get_by_label("Value", exact=True).fill("curt")
    save(page)
    assert stored(run) == [("helpful", 0, "slow"), ("tone", "curt", None)]


def test_a_double_click_or_a_second_enter_does_its_work_once(page, store, open_run):
    held = HeldRequests(page, "**/api/scores")
    open_run(run := refund_run(store))
    button(page, "Score run").click()
    comment(page).fill("once")
    button(page, "Save").dblclick()
    comment(page).press("Enter")
    held.waiting()
    held.release()
    expect(page.locator(".score-form")).to_have_count(0)
    button(page, "This run was helpful").dblclick()
    expect(page.locator(".given")).to_contain_text(["helpful 1 once"])
    assert stored(run) == [("helpful", 1, "once")]
    assert len(run.path.with_suffix(".scores").read_text().splitlines()) == 2

    # The second click falls on the score that has moved up.
    unspool.score(run.id, "helpfuI", 1, comment="once")
    expect(page.locator(".given")).to_have_count(2)
    button(page.locator(".given").first, "Remove").click()
    expect(page.locator(".given")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "This run was not helpful").click()
    expect(page.locator(".given", has_text="helpful 0")).to_be_visible()
    assert stored(run) == [("helpfuI", 1, "once"), ("helpful", 0, None)]


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_a_thumbs_down_under_an_open_form_is_what_is_saved(page, store, open_run, where):
    open_run(run := refund_run(store))
    button(page, "This run was helpful").click()
    expect(page.locator(".given")).to_contain_text("helpful 1")
    button(page, "Score run").click()
    comment(page).fill("wrong order")
    if where == "here":
        button(page, "This run was not helpful").click()
    else:
        unspool.score(run.id, "helpful", 0)
    expect(page.get_by_label("Value", exact=True)).to_have_value("0")
    save(page)
    assert stored(run) == [("helpful", 0, "wrong order")]


def test_a_thumb_leaves_the_form_of_another_score_alone(page, store, open_run):
    open_run(run := refund_run(store))
    button(page, "Score run").click()
    page.get_by_label("Score's name").fill("tone")
    page.get_by_label("Value", exact=True).fill("curt")
    button(page, "This run was not helpful").click()
    save(page)
    assert stored(run) == [("helpful", 0, None), ("tone", "curt", None)]


def test_rows_show_their_scores_as_they_come_from_elsewhere(page, store, inspector, open_run, axe):
    run = refund_run(store, groups=["g"])
    page.goto(inspector.url)
    expect(page.locator("tr.run")).to_have_count(1)
    cli("score", run.id, "helpful", "0")
    expect(page.locator("tr.run .score-mark")).to_have_text(["helpful 0"])
    assert axe() == []

    open_run(run)
    expect(scores_of(page)).to_contain_text("helpful 0")
    unspool.score(run.id, "tone", "curt", span=3, author="ada")
    expect(rows(page, "lookup_order").locator(".score-mark")).to_have_text(["tone curt"])
    assert axe() == []
    other = page.context.new_page()
    other.goto(page.url)
    button(other, "Remove helpful").click()
    page.bring_to_front()
    expect(scores_of(page).locator(".given")).to_have_count(0)

    page.goto(f"{inspector.url}#/groups/g")
    turn = page.locator(".turn").last
    expect(turn.locator(".thumbs")).to_be_visible()
    unspool.score(run.id, "helpful", False, comment="It never came", author="customer")
    expect(turn.locator(".given", has_text="It never came")).to_contain_text("run helpful false")
    expect(page.locator(".turn .given", has_text="tone curt")).to_have_count(1)


def test_a_half_typed_comment_is_kept_until_it_is_saved_or_cancelled(page, store, open_run):
    run = RunFile(store)
    run.tool("first"), run.tool("second")
    open_run(run, "span=1")
    of_span = scores_of(page, "span")
    button(page, "Score span").click()
    page.keyboard.type("half a")
    run.tool("third")
    expect(rows(page)).to_have_count(3)
    page.keyboard.type(" thought")
    run.finish()

    rows(page, "second").click()
    expect(comment(of_span)).to_have_count(0)
    page.keyboard.press("ArrowUp")
    expect(comment(of_span)).to_have_value("half a thought")
    page.keyboard.press("ArrowDown")  # The form that came back did not take the keys.
    expect(selected(page)).to_have_attribute("data-name", "second")
    rows(page, "first").click()
    for name in ("Raw", "Compare", "Timeline"):
        tab(page, name).click()
    page.reload()
    expect(comment(of_span)).to_have_value("half a thought")
    comment(of_span).press("Escape")
    button(of_span, "not saved").click()
    save(of_span)
    assert stored(run) == [("helpful", None, "half a thought")]

    button(page, "Score run").click()
    page.keyboard.type("never mind")
    button(page, "Cancel").click()
    page.reload()
    expect(of_span.locator(".given")).to_contain_text("half a thought")
    expect(page.locator(".score-form, .unsaved")).to_have_count(0)
