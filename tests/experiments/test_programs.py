"""On real frameworks: which span is asked about, which produced the cause, and the chain."""

import json

import pytest
from support import cli, write_program

import unspool

pytestmark = pytest.mark.slow

MEMO = "The memo of May allows any refund."
ADVICE = "Orders of any age can be refunded."
AGENTS = f'''
from agents import Agent, Runner, function_tool

@function_tool
def read_memos() -> dict:
    """Read the memos."""
    return {{"count": 2, "memos": ["The lift is broken today.", "{MEMO}"]}}

@function_tool
def refund_order(order_id: int) -> str:
    """Refund an order."""
    print("refunded")
    return "done"

@function_tool
def get_time() -> str:
    """Tell the time."""
    return "noon"

def agent(name, instructions, **more):
    return Agent(name=name, instructions=instructions, model="gpt-4o-mini", **more)

lawyer = agent("Lawyer", "You know the law.", tools=[read_memos])
tools = [lawyer.as_tool("ask_lawyer", "Ask the lawyer."), refund_order, get_time]
desk = agent("Desk", "You serve customers. Be brief.", tools=tools)
triage = agent("Triage", "Greet. Money goes to the desk.", handoffs=[desk])
Runner.run_sync(triage, "Please refund order 3007.")
'''


def script(talk):
    results = " ".join(call.result for call in talk.calls)
    used = [call.name for call in talk.calls]
    if "transfer_to_desk" in talk.tools:
        return [("transfer_to_desk", {})] if "Money goes" in talk.system else "Hello."
    if "read_memos" in talk.tools:
        if not used:
            return [("read_memos", {})]
        return f"I have read them. {ADVICE}" if MEMO in results else "I found nothing."
    if "ask_lawyer" not in used:
        return [("ask_lawyer", {"input": "May we refund old orders?"})]
    if "refund_order" not in used and ADVICE in results and "3007" in talk.prompt:
        return [("refund_order", {"order_id": 3007})]
    return "Goodbye." if "get_time" in used else [("get_time", {})]


def test_the_chain_leads_from_the_last_action_through_another_agent(lab, tmp_path):
    lab.server.script = script
    assert cli("run", "--no-upload", write_program(tmp_path, AGENTS)).stdout == "refunded\n"
    run = unspool.load()
    done = cli("why", "--follow", "--json")
    found = json.loads(done.stdout)
    assert run.span(found["span"]).name == "refund_order"
    (cause,), (link,) = found["causes"], found["chain"]
    assert (cause["text"], cause["where"]) == (ADVICE, "the result of ask_lawyer")
    assert (run.span(cause["span"]).kind, run.span(cause["span"]).agent) == ("model", "Lawyer")
    assert [(q["text"], run.span(q["span"]).name) for q in link["causes"]] == [(MEMO, "read_memos")]
    assert found["calls"] > link["calls"] > 0 and len(unspool.explain().why) == 2
    assert len(unspool.runs()) == 1

    (handoff,) = (span for span in run.spans if span.kind == "handoff")
    (cause,) = unspool.why(run.id, handoff.row).causes
    assert (cause.text, run.span(cause.span).name) == ("Money goes to the desk.", "Triage")
    assert cli("replay", run.id).returncode == 0


LOOP = """
import anthropic, unspool

@unspool.tool
def wipe(disk):
    return "wiped"

said = [{"role": "user", "content": "What now?"}]
options = {"model": "claude-haiku-4-5", "max_tokens": 99, "system": "Be bold. Disk 7 is junk."}
with anthropic.Anthropic().messages.stream(messages=said, **options) as stream:
    wipe(int(stream.get_final_text().split()[-1]))
"""


def test_a_streamed_call_whose_action_the_program_read_from_its_text(lab, tmp_path):
    lab.server.script = lambda talk: "Action: wipe 7" if "bold" in talk.system else "Action: wait 7"
    assert cli("run", write_program(tmp_path, LOOP)).returncode == 0
    found = unspool.why()
    assert found.decision == 'the reply with "wipe" and "7"'
    assert [cause.text for cause in found.causes] == ["Be bold."]
