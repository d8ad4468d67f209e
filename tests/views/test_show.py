import io
import json
import re

import pytest
from run_files import RunFile, refund_run

import unspool

LAYOUTS = ["tree", "table", "timeline", "steps", "plain"]


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")


def shown(run="last", format=None, **options):
    unspool.show(run, format, file=(stream := io.StringIO()), **options)
    return stream.getvalue()


def test_the_tree_leads_with_what_failed_and_ends_with_the_next_command(store):
    run = refund_run(store)
    text = re.sub(r"\d{4}-\d\d-\d\d [\d:]{8}", "TIME", shown().replace(run.id[:8], "ID"))
    assert [" ".join(line.split()) for line in text.splitlines()] == [
        "! run ID warning · support · exit 0 · TIME",
        "row 4, tool issue_refund: ValueError: payments gave no answer (tools.py:41)",
        "",
        "# span time tok in out cost",
        "1 ! agent refunds (warning: see row 4) 4.2s 2,000 200 Σ$0.0056",
        '2 ✓ ├─ model gpt-4.1 "Looking it up" 1.0s 1,000 100 $0.0028',
        '3 ✓ ├─ tool lookup_order(orderId="A-1042") → {"city": "東京都", "tot… 100ms',
        '4 ✗ ├─ tool issue_refund(id="A-1042") 100ms',
        "│ ValueError: payments gave no answer (tools.py:41)",
        '5 ✓ └─ model gpt-4.1 "Your refund is on its way" 3.0s 1,000 100 $0.0028',
        "",
        "4.2s · 2 model calls · 2 tool calls (1 failed) · 2,000 tokens in, 200 out · $0.0056",
        "5 spans · model time 4.0s · tool time 200ms",
        "hint: to see why, run `unspool explain ID`",
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_has_the_spans_the_error_and_the_totals(store, layout):
    refund_run(store)
    text = shown(format=layout)
    for expected in ("lookup_order", "payments gave no answer", "2,000 tokens in", "time 4.0s"):
        assert expected in text
    assert layout == "plain" or max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("layout", LAYOUTS)
def test_recorded_text_stays_text(layout):
    odd = "[red]x[/] \x1b[2J\x9b\r \ud83e naïve 東京 <b> &amp;"
    with unspool.run(odd, group=odd), unspool.span(odd, "tool", {odd: odd}) as span:
        span.output = odd
        unspool.route(odd, intent=odd), unspool.state({odd: odd}), unspool.context([odd])
    for text in (shown(format=layout, verbose=True), shown(format=layout, span=1)):
        assert "[red]x[/] \\x1b[2J" in text and "naïve 東京 <b> &amp;" in text
        assert not re.search(r"[\x1b\x9b\r\ud83e]", text)
    assert json.loads(shown(format="json"))["spans"][0]["output"] == odd.replace(
        "\ud83e", "\\ud83e"
    )


def test_red_is_the_failure_and_yellow_what_it_passed_through(store, monkeypatch):
    run = RunFile(store)
    agent = run.start("agent", "outer")
    run.tool("inner", error="boom", parent=agent)
    run.end(agent, error="boom")
    run.finish(1)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[33mouter" in shown() and "\x1b[31minner" in shown()
    assert "\x1b" not in shown(format="plain")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in shown()


def test_an_ascii_terminal_gets_ascii_glyphs(store):
    refund_run(store)
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    unspool.show(file=stream)
    assert b"x |- tool issue_refund" in stream.buffer.getvalue()


def test_notes_say_why():
    item = {"name": "policy", "score": 0.91, "hops": 2, "path": ["a", "b"], "reasons": ["cited"]}
    with unspool.run("walk"), unspool.span("triage", "step"):
        unspool.route("refunds", intent="refund", confidence=0.8, candidates={"sales": 0.2})
        unspool.context([item], query="refund rules")
        unspool.state({"n": 1, "old": True}), unspool.state({"n": 2, "new": "x"})
        unspool.note("pause", "needs sign-off", token="t1")
    text = shown(format="plain")
    assert "(hop 1" in text
    assert "→ refunds (intent refund, confidence 0.8); not taken: sales (confidence 0.2)" in text
    assert "1. policy (score 0.91, hops 2) via a → b because cited" in text
    for expected in ("~ n: 1 → 2", "- old: true", '+ new: "x"', "pause needs sign-off (token t1)"):
        assert expected in text


@pytest.mark.parametrize("layout", ["tree", "table", "steps", "plain"])
def test_a_replay_s_rows_say_where_their_answers_came_from(store, layout):
    run = RunFile(store, replay_of="ab" * 8)
    run.tool("a", replay="served"), run.tool("b", replay="live")
    text = shown(run.finish().id, layout)
    assert "replay of abababab" in text and "served" in text and "live" in text


def test_one_span_is_shown_whole_but_a_picture_as_its_type_and_size(store):
    run = RunFile(store)
    picture = "data:image/png;base64," + "QUJD" * 1_000_000
    run.tool("read", {"scan": picture}, "word " * 5000 + "the end")
    run.finish()
    assert "the end" in shown(span=1)
    for text in (shown(span=1), shown(verbose=True), shown()):
        assert "[image/png, 3.0 MB]" in text and "QUJD" not in text


def test_a_long_run_folds_but_not_the_path_to_a_failure(store):
    run = RunFile(store)
    for number in range(300):
        step = run.start("step", f"s{number}")
        run.tool("work", parent=step, error="bad apple" if number == 150 else None)
        run.end(step)
    text = shown(run.finish().id)
    assert "s150: tool work" in text and "s149" not in text and "538 rows hidden" in text
    assert "step s149" in shown(verbose=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_thousand_levels_stay_readable(store, layout):
    run, parent = RunFile(store), None
    for depth in range(1000):
        parent = run.start("custom", f"level{depth}", parent=parent)
    assert "level999" in shown(run.die().id, layout)


def test_a_file_s_suffix_chooses_its_format(store, tmp_path):
    run = refund_run(store)
    for name in ("a.txt", "a.json", "a.jsonl", "a.HTML"):
        unspool.show(file=tmp_path / name)
    assert (tmp_path / "a.txt").read_text() == shown()
    assert json.loads((tmp_path / "a.json").read_text())["id"] == run.id
    assert (tmp_path / "a.jsonl").read_bytes() == run.path.read_bytes()
    assert (tmp_path / "a.HTML").read_text().lower().startswith("<!doctype html")
    with pytest.raises(unspool.UnspoolError, match="own file"):
        unspool.show(file=run.path)


def test_the_heading_says_why_a_run_without_an_error_has_a_warning(store):
    run = RunFile(store)
    run.note(run.tool("fetch"), "retry", error="HTTP 429", attempt=1)
    run.finish()
    assert shown().splitlines()[1] == "  row 1, tool fetch: retry HTTP 429 (attempt 1)"


def test_an_ok_run_names_its_signal_and_points_to_explain(store):
    run = RunFile(store)
    run.write("note", 3, kind="text", data={"text": "imports took a while"})
    run.tool("weather", output="Error: KeyError('Tokyo')")
    text = shown(run.finish().id)
    assert text.startswith(f"✓ run {run.id[:8]} ok") and "(seems to have failed)" in text
    assert f"signal tool_error: {unspool.explain().signals[0].message}" in text
    assert f"unspool explain {run.id[:8]}" in text and "3.0s before the first span" in text


def test_show_leads_with_the_span_that_explain_blames(store):
    run = RunFile(store)
    run.note(run.tool("branch"), "retry", error="no branch")
    run.note(run.end(run.start("step", "answer")), "validation", ok=False, error="no integer")
    lines = shown(run.finish().id).splitlines()
    assert unspool.load().span(unspool.explain().span).row == 2
    assert [line.split(",")[0] for line in lines[1:3]] == ["  row 2", "  row 1"]


def test_a_paused_row_points_to_the_pause_and_not_to_an_earlier_error(store):
    run = RunFile(store)
    flow = run.start("workflow", "flow")
    run.tool("stock", error="down", parent=flow)
    step = run.start("step", "approve", parent=flow)
    run.note(step, "pause", reason="ship?")
    run.end(step, status="paused"), run.end(flow, status="paused")
    text = shown(run.finish().id)
    assert "(paused: see row 3, warning: see row 2)" in text
    assert text.splitlines()[1] == "  row 3, step approve: pause ship?"


def graph_run(store, steps):
    run = RunFile(store)
    for number in range(steps):
        step = run.start("step", f"think{number}")
        wrapper = run.start("custom", "_ConfigurableModel", parent=step, framework="langchain")
        run.model(["Go on"], f"Thought {number}", parent=wrapper)
        run.end(wrapper)
        run.note(step, "route", to="act", source=f"think{number}")
        run.note(step, "state", value={"messages": [f"{n} " * 90 for n in range(number + 1)]})
        run.end(step)
    return run


def test_plumbing_and_long_changes_are_folded_unless_all_is_asked_for(store):
    run = graph_run(store, 2)
    run.end(run.start("custom", "_my_own"))
    run.end(run.start("custom", "StrOutputParser", framework="langchain"), error="no JSON")
    text, whole = shown(run.finish().id), shown(verbose=True)
    assert "_ConfigurableModel" not in text + shown(format="timeline")
    assert "└─ model gpt-4.1" in text and "2 rows hidden; -v shows all" in text
    assert "_my_own" in text and "StrOutputParser" in text
    assert "state 1 change to messages" in text and "route think0 → act" in text
    assert "_ConfigurableModel" in whole and "+ messages[1]" in whole


def test_a_run_that_is_longer_than_a_screen_has_one_line_for_a_step_and_its_call(store):
    run = graph_run(store, 30)
    for words in ("git status", "git add -A", "git commit", "make test"):
        run.end(run.start("command", words.split()[0], input={"command": words}))
    text = shown(run.finish().id)
    assert len(text.splitlines()) <= 50 and 'think29: model gpt-4.1 "Thought 29"' in text
    assert "3 git commands (rows 91–93)" in text and "make test" in text
    assert "the routes and state of steps hidden" in text and "route think" not in text
