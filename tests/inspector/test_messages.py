"""Messages, values and states are shown as they were."""

import json

import pytest
from jupyter_client.manager import start_new_kernel
from on_page import button, rows, section, selected, tab
from playwright.sync_api import expect
from run_files import RunFile, message, refund_run

import unspool

pytestmark = pytest.mark.slow

RESULT = '{"20": "b", "3": {"9": 1.10, "1": 0.12345678901234567891}, "id": 12345678901234567891}'
IN_ORDER = ["20: b", "3:", "9: 1.10", "1: 0.12345678901234567891", "id: 12345678901234567891"]


def call_with(run, *messages, **attrs):
    return run.call([*messages], message("assistant", "Done"), **attrs)


def test_a_prompt_and_a_result_keep_every_character_and_their_order(page, store, show):
    run, prompt = RunFile(store), "Edit __init__.py so that a*b*c is\n# not a heading"
    result = {"role": "tool", "parts": [{"type": "tool_result", "id": "1", "text": RESULT}]}
    call_with(run, message("user", prompt), result)
    run.tool("count", {"9": 1.0, "1": "x" * 300}, '{"key": 1, "key": 2}')
    show(run.finish())

    rows(page, kind="model").click()
    messages = section(page, "Messages")
    expect(messages.locator(".entry")).to_have_text(IN_ORDER)
    assert messages.locator(".parts").first.inner_text() == prompt
    button(messages, "Show the text as it was sent").click()
    expect(messages.locator(".value")).to_have_text(RESULT)

    rows(page, "count").click()
    expect(section(page, "Input").locator(".entry")).to_have_text(["9: 1.0", "1: " + "x" * 300])
    expect(section(page, "Output").locator(".value")).to_have_text('{"key": 1, "key": 2}')


def test_expand_all_shows_earlier_messages_long_texts_and_folded_values(page, store, open_run):
    run = RunFile(store)
    wide = json.dumps([{"item": {"number": f"n{n}"}} for n in range(70)])
    result = {"role": "tool", "parts": [{"type": "tool_result", "id": "1", "text": wide}]}
    chatter = [message("user", f"message {n}.") for n in range(50)]
    call_with(run, *chatter, message("user", "word " * 2000 + "last word"), result)
    open_run(run.finish(), "span=1")
    messages = section(page, "Messages")
    expect(messages).to_contain_text("message 49.")
    for hidden in ("message 1.", "last word", "n69"):
        expect(messages).not_to_contain_text(hidden)
    button(page, "Expand all").click()
    for shown in ("message 1.", "last word", "n69"):
        expect(messages).to_contain_text(shown)


def test_new_is_told_against_the_same_conversation(page, store, open_run):
    run, start = RunFile(store), [message("system", "Be kind."), message("user", "Hi")]
    call_with(run, *start)
    call_with(run, message("system", "Give a title."), message("user", "Hi"))
    call_with(run, *start, message("assistant", "Done"), message("user", "More"))
    open_run(run.finish(), "span=3")
    expect(page.locator(".message.new .parts")).to_have_text(["Done", "More"])


def test_a_row_names_the_keys_it_changed_and_the_panel_marks_the_words(page, store, open_run):
    run, text = RunFile(store), "filler " * 900 + "Refund {} dollars to {} today."
    for amount, name in ((50, "Ada"), (80, "Grace")):
        step = run.start("step", "write", run.last + 1)
        run.note(step, "state", scope="state", value={"draft": text.format(amount, name), "n": 1})
        run.end(step)
    open_run(run.finish(), "span=2")
    expect(selected(page).locator(".preview")).to_have_text("changed draft")
    expect(page.locator(".side mark")).to_have_text(["50", "Ada", "80", "Grace"])
    expect(page.locator(".side mark").last).to_be_in_viewport()


def test_a_calls_input_is_divided_and_its_growth_plotted(page, store, show):
    run, said = RunFile(store), [message("system", "rule " * 800), message("user", "Hello")]
    call_with(run, *said, usage={"input_tokens": 1000})
    result = {"role": "tool", "parts": [{"type": "tool_result", "id": "1", "text": "data " * 2400}]}
    call_with(run, *said, result, usage={"input_tokens": 4000, "cached_tokens": 900})
    show(run.finish())
    tab(page, "Context").click()
    small, large = page.locator(".growth button").nth(0), page.locator(".growth button").nth(1)
    expect(large).to_have_accessible_name("Row 2: 4,000 tokens, 900 cached")
    heights = [bar.locator("span").first.bounding_box()["height"] for bar in (small, large)]
    assert heights[0] == pytest.approx(heights[1], rel=0.05)  # The instructions did not grow.
    large.click()
    window = section(page, "What is in the context")
    expect(window.get_by_role("row", name="tool results")).to_contain_text("75%")
    expect(window.get_by_role("row", name="instructions")).to_contain_text("~900 cached")
    expect(window).to_contain_text("A figure with ~ is estimated")


def test_a_run_that_ends_a_cell_shows_the_inspector_offline(page, store, tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    refund_run(store, '"><script>alert(1)</script>')
    kernel, client = start_new_kernel(startup_timeout=120)
    said = []
    try:
        client.execute_interactive("import unspool\nunspool.load()", output_hook=said.append)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    (shown,) = (one["content"]["data"] for one in said if one["msg_type"] == "execute_result")
    (notebook := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{shown['text/html']}")
    page.context.set_offline(True)
    page.goto(notebook.as_uri())
    frame = page.frame_locator("iframe")
    expect(selected(frame)).to_have_attribute("data-name", "issue_refund")
    rows(frame, "lookup_order").click()
    expect(section(frame, "Output")).to_contain_text("東京都")
    tab(frame, "Explain").click()
    expect(frame.locator(".verdict-box")).to_contain_text("payments gave no answer")
    assert page.url == notebook.as_uri()


def test_a_run_too_large_for_a_notebook_says_how_to_open_it(store):
    run = RunFile(store)
    run.tool("huge", output="word " * 4_000_000)
    shown = unspool.load(run.finish().id)._repr_html_()
    assert "unspool.serve(run" in shown and len(shown) < 300
