"""A model call reads well, and a failed tool says what the model was told."""

import json
import struct
import zlib
from base64 import b64encode

import msgspec
import pytest
from on_page import button, rows, section
from playwright.sync_api import expect
from run_files import RunFile, asking, message, result

from unspool.providers import openai_chat

pytestmark = pytest.mark.slow

ORDER = json.dumps({"order": "A-1042", "lines": [{"sku": "tea", "price": 1.5}], "is_paid": True})


def texts(*said):
    return [{"type": "text", "text": text} for text in said]


def result_of(parts):
    sent = {"messages": [{"role": "tool", "tool_call_id": "1", "content": parts}]}
    return msgspec.to_builtins(openai_chat.WIRE.read_request(sent, "").messages[0])


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\x80" * width) * height))
    data = b"\x89PNG\r\n\x1a\n" + head + pixels + chunk(b"IEND", b"")
    return f"data:image/png;base64,{b64encode(data).decode()}"


def test_the_reply_and_what_is_new_come_first_and_the_system_prompt_stays_in_sight(
    page, store, show, axe
):
    run, rules = RunFile(store), "Never refund twice.\n" + "Another rule.\n" * 200 + "Last rule."
    said = [message(("user", "assistant")[n % 2], f"Turn {n}.\n" * 8) for n in range(2001)]
    run.call([message("system", rules), *said], message("assistant", "Which order?"))
    said += [message("assistant", "Which order?"), message("user", "The blue one")]
    run.call([message("system", rules), *said], message("assistant", "It is refunded"))
    show(run.finish())
    rows(page, kind="model").last.click()

    panel, system = page.locator(".panel-body"), section(page, "System prompt")
    for text in ("It is refunded", "The blue one", "Never refund twice."):
        expect(panel.get_by_text(text)).to_be_in_viewport()
    titles = ["Reply", "New messages", "System prompt", "Earlier messages"]
    assert panel.locator("h3").all_inner_texts()[:4] == titles
    assert panel.locator(".message").count() < 20
    assert axe() == []
    section(page, "Tools offered").scroll_into_view_if_needed()
    expect(system.get_by_text("Never refund twice.")).to_be_in_viewport()
    button(system, "Show all").click()
    expect(system.get_by_text("Last rule.")).to_be_in_viewport()


def test_a_changed_system_prompt_is_in_sight_under_a_long_reply(page, store, open_run):
    run, said = RunFile(store), [message("user", "Hi"), message("assistant", "Hello")]
    run.call([message("system", "Be kind."), said[0]], said[1])
    long = message("assistant", "A line.\n" * 200)
    run.call([message("system", "Be brief."), *said, message("user", "More")], long)
    open_run(run.finish(), "span=2")
    expect(section(page, "System prompt").get_by_text("Be brief.")).to_be_in_viewport()
    expect(section(page, "System prompt").locator(".mark")).to_have_text("changed")


def test_parts_stay_apart_in_the_panel_the_row_and_the_chat(page, store, inspector, open_run):
    run, parts = RunFile(store, groups=["g"]), texts("over 10", "0 exceptions")
    run.call([{"role": "user", "parts": parts}], {"role": "assistant", "parts": parts})
    run.call([result_of(parts)], asking("1", "count"))
    run.finish()
    for row, titles in ((1, ("Messages", "Reply")), (2, ("Messages",))):
        open_run(run, f"span={row}")
        expect(section(page, "Messages")).to_contain_text(("user", "result")[row - 1])
        for title in titles:
            lines = section(page, title).inner_text().splitlines()
            assert {"over 10", "0 exceptions"} <= set(lines)
    expect(rows(page).first.locator(".preview")).to_have_text("over 10 0 exceptions")
    page.goto(f"{inspector.url}#/groups/g")
    expect(page.locator(".said")).to_have_text(["over 10 0 exceptions"] * 2)


def test_json_is_a_tree_in_any_message(page, store, inspector, open_run):
    run, fenced = (
        RunFile(store, groups=["g"]),
        f"Here it is:\n```json\n{ORDER}\n```\nAnything else?",
    )
    listed = result_of(texts('{"n": 1}', json.dumps({"text": '{"n": 2}'})))
    said = [message("system", ORDER), listed, message("user", f"Check this: {ORDER}")]
    run.call(said, message("assistant", fenced))
    open_run(run.finish(), "span=1")
    button(section(page, "System prompt"), "Show all").click()
    for title in ("Reply", "Messages", "System prompt"):
        expect(section(page, title).locator(".entry", has_text="sku: tea")).to_be_visible()
    expect(section(page, "Messages").locator(".call .entry:not(:has(.entry))")).to_have_text(
        ["n: 1", "n: 2"]
    )
    reply = section(page, "Reply")
    button(reply, "Show the text as it was sent").click()
    assert reply.locator(".parts").inner_text() == fenced
    page.goto(f"{inspector.url}#/groups/g")
    expect(page.locator(".said .entry", has_text="sku: tea")).to_have_count(2)


@pytest.mark.parametrize(
    "text", ["See\n[1]\nbelow", f"order = {ORDER}", f"[{ORDER},\n{ORDER}\n", '{"a": 1, "a": 2}']
)
def test_what_only_looks_like_json_stays_text(page, store, open_run, text):
    run = RunFile(store)
    run.model(["Hi"], text)
    open_run(run.finish(), "span=1")
    expect(section(page, "Reply").locator(".parts")).to_have_text(text)


def test_a_picture_opens_at_full_size(page, store, show, axe):
    run, url = RunFile(store), png(1600, 1200)
    shown = {"role": "user", "parts": [{"type": "image", "url": url}]}
    run.call([shown], message("assistant", f"![chart]({url})"))
    show(run.finish())
    rows(page, kind="model").click()
    page.get_by_role("switch", name="Markdown").check()
    for title in ("Messages", "Reply"):
        section(page, title).locator("img").click()
        opened = page.get_by_role("dialog").locator("img")
        expect(opened).to_have_js_property("width", 1600)
        assert axe() == []
        page.keyboard.press("Escape")
        expect(opened).to_have_count(0)
        expect(section(page, title)).to_be_visible()


def test_a_failed_tool_shows_what_the_model_was_told_as_soon_as_it_is(page, store, open_run):
    run, said = RunFile(store), [message("user", "Refund it"), asking("c1", "refund")]
    run.call(said[:1], said[1])
    run.tool("refund", error="payments gave no answer", call_id="c1")
    open_run(run, "span=2")
    told = section(page, "What the model was told")
    expect(told).to_contain_text("so far")
    run.call([*said, result("c1", "Something went wrong.")], message("assistant", "Sorry"))
    expect(told.locator(".value")).to_have_text("Something went wrong.")
    run.finish()
    button(told, "row 3").click()
    expect(section(page, "Reply")).to_contain_text("Sorry")


def test_a_failure_that_no_model_heard_of_says_so(page, store, open_run):
    run = RunFile(store)
    run.call([message("user", "Refund it")], asking("c1", "refund"))
    run.tool("refund", error="payments gave no answer", call_id="c1")
    open_run(run.finish(1), "span=2")
    expect(section(page, "What the model was told")).to_contain_text("No model call")
