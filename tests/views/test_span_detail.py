"""One model call or failed tool in the terminal, and so over MCP."""

import pytest
from run_files import RunFile, asking, message, result

import unspool

TASK = message("user", "Refund it")
DONE = message("assistant", "Done")


@pytest.fixture
def shown(capsys):
    def text(run, span):
        unspool.show(run.finish().id, span=span)
        return capsys.readouterr().out

    return text


def told_in(text):
    section = text.partition("what the model was told\n")[2].partition("\n\n")[0]
    return " ".join(section.split())


def test_the_reply_and_what_is_new_come_first_with_their_parts_apart(store, shown):
    run, said = RunFile(store), [message("system", "Be kind."), TASK]
    run.call(said, DONE)
    parts = [{"type": "text", "text": text} for text in ("over 10", "0 exceptions")]
    run.call([*said, DONE, message("user", "More")], {"role": "assistant", "parts": parts})
    lines = [line.strip() for line in shown(run, 2).splitlines()]
    assert [line for line in lines[lines.index("reply") :] if "· message" not in line][:16] == [
        *("reply", "assistant", "over 10", "", "0 exceptions", ""),
        *("new messages", "Done", "More", ""),
        *("system prompt", "Be kind.", ""),
        *("earlier messages", "Refund it", ""),
    ]
    assert unspool.search("exceptions") and not unspool.search('"over 100"')


def test_a_history_that_continues_no_call_begins_with_its_latest_message(store, shown):
    run = RunFile(store)
    run.model(["First", "Answer", "Second"], "Done")
    assert "latest messages\n  user · message 3\n    Second\n\nearlier messages" in shown(run, 1)


def test_a_failure_is_told_by_its_own_agent_though_ids_repeat(store, shown):
    run, call = RunFile(store), asking("0", "refund")
    own, other = run.start("agent", "own"), run.start("agent", "other")
    said = [TASK, call, result("0", "an earlier result")]
    run.call(said, call, own)
    tool = run.start("tool", "refund", parent=own, call_id="0")
    run.call([TASK, call, result("0", "inside the tool")], DONE, tool)
    run.end(tool, error="no answer")
    run.call([TASK, asking("0", "look"), result("0", "another agent's")], DONE, other)
    run.call(said, DONE, own)
    run.call([*said, call, result("0", "Try again.")], DONE, own)
    assert told_in(shown(run, tool)) == "in row 6 Try again."


def test_a_failure_is_told_to_the_agent_that_took_over(store, shown):
    run, call = RunFile(store), asking("c1", "refund")
    run.call([TASK], call)
    run.tool("refund", output="Error: no answer", call_id="c1")
    run.call([TASK, call, result("c1", "Try again.")], DONE, run.start("agent", "next"))
    assert told_in(shown(run, 2)) == "in row 4 Try again."


@pytest.mark.parametrize(
    ("results", "told"), [(["fine", "bad"], "in row 4 bad"), (["fine"], "No result")]
)
def test_calls_without_ids_are_answered_in_order_or_not_at_all(store, shown, results, told):
    run, calls = RunFile(store), asking(None, "refund", "refund")
    run.call([TASK], calls)
    run.tool("refund", output="fine")
    run.tool("refund", error="no answer")
    run.call([TASK, calls, *(result(None, text, "refund") for text in results)], DONE)
    assert told_in(shown(run, 3)).startswith(told)
