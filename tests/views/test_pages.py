"""What the inspector's pages are told about a run."""

import sys

import pytest
from run_files import RunFile

import unspool
from unspool.views.html import render_html
from unspool.views.pages.chat import turns
from unspool.views.pages.detail import Details
from unspool.views.pages.encoding import encode


def said(run, group="g"):
    return [(turn["user"], turn["reply"]) for turn in turns(run, group)]


@pytest.mark.parametrize(
    ("case", "questions"),
    [
        ("agents_triage", ["I have a billing issue with order 1042."]),
        ("agents_nested", ["How big is Paris?"]),
        ("langgraph_flow", ["Can I return my kettle?"]),
        ("openai_loop", ["What is the weather in Lima?"]),
    ],
)
def test_handoffs_sub_agents_and_tool_loops_stay_in_their_turn(recorded, case, questions):
    recording = recorded(case)
    found = said(recording.run)
    assert [user for user, _ in found] == questions
    assert found[-1][1] in recording.result.stdout


def test_a_hand_written_chat_has_a_turn_for_each_message_even_a_repeated_one(store):
    run = RunFile(store, groups=["g"])
    run.model(["Go on"], "One")
    run.model(["Go on", "One", "Go on"], "Two")
    assert said(unspool.load(run.finish().id)) == [("Go on", "One"), ("Go on", "Two")]


def test_a_chat_leaves_out_other_groups_and_joins_the_stages_of_a_pipeline(store):
    run = RunFile(store)
    for group, question in (("g", "Write"), ("other", "Private")):
        workflow = run.start("workflow", "chat", group=group)
        for given, gave in ((question, "Draft"), ("Draft", "Final")):
            run.end(run.start("agent", "stage", run.last + 1, workflow, given), output=gave)
        run.end(workflow)
    assert said(unspool.load(run.finish().id)) == [("Write", "Final")]


def test_a_span_shows_its_own_state_and_not_a_parallel_branchs(store):
    file = RunFile(store)
    before = file.tool("before")
    left, right = file.start("step", "left", 1), file.start("step", "right", 1)
    file.note(left, "state", scope="state", value={"by": "left"})
    file.note(right, "state", scope="state", value={"by": "right"})
    file.end(left, 2), file.end(right, 2)
    after = file.tool("after")
    run = unspool.load(file.finish().id)
    states = [Details(run).of(run.span(id))["state"] for id in (before, left, right, after)]
    assert [state and state["state"]["by"] for state in states] == [{}, "left", "right", "right"]


def test_what_is_new_is_judged_within_one_conversation(store):
    file = RunFile(store)
    file.model(["Hello"], "Hi")
    file.model(["Hello", "A sub-agent's"], "Done", parent=file.start("tool", "ask"))
    file.model(["Hello", "Hi", "Hello"], "Hi again")
    run = unspool.load(file.finish().id)
    new = [Details(run).of(span)["conversation"]["new"] for span in run.spans if span.call]
    assert new == [None, None, [1, 2]]


def test_what_json_cannot_carry_is_cut_or_spelled_out():
    deep = []
    for _ in range(100_000):
        deep = [deep]
    cut = b"[" * 200 + b'"[nested more than 200 deep]"' + b"]" * 200
    # From Python 3.14 on, the stack may have room for all of it.
    whole = [b"[" * 100_001 + b"]" * 100_001] if sys.version_info >= (3, 14) else []
    assert encode(deep) in (cut, *whole)
    assert encode([deep[0], "\ud83e"]).startswith(cut[:-1])
    assert encode({"text": "ok \ud83e"}) == rb'{"text":"ok \\ud83e"}'


def test_an_agent_that_is_handed_the_same_question_continues_the_turn(store):
    run = RunFile(store, groups=["g"])
    workflow = run.start("workflow", "support")
    for name, gave in (("Triage", "A billing question"), ("Billing", "Refunded")):
        run.end(run.start("agent", name, run.last + 1, workflow, "Refund it"), output=gave)
    assert said(unspool.load(run.finish().id)) == [("Refund it", "Refunded")]


def test_the_single_file_grows_linearly_with_the_turns(store):
    def size(count):
        run, history = RunFile(store), []
        for turn in range(count):
            history += [f"question {turn} " * 40, f"answer {turn} " * 40]
            run.model(history[:-1], history[-1])
        return len(render_html(unspool.load(run.finish().id)))

    empty = size(0)
    assert size(80) - empty < 2.2 * (size(40) - empty)


@pytest.mark.parametrize(
    ("notes", "user"),
    [
        ([("resume", {"value": "yes"})], "yes"),
        ([("resume", {"value": False})], "false"),
        ([("approval", {"name": "refund", "approved": False}), ("resume", {})], "Rejected refund"),
        ([("pause", {"reason": "ask"}), ("resume", {"value": "yes"})], "A node's own prompt"),
    ],
)
def test_a_turn_that_resumes_shows_the_persons_answer(store, notes, user):
    run = RunFile(store, groups=["g"])
    workflow = run.start("workflow", "flow")
    for kind, data in notes:
        run.note(workflow, kind, **data)
    step = run.start("step", "ship", 1, workflow)
    run.model(["A node's own prompt"], "Shipped", parent=step)
    run.end(step), run.end(workflow)
    assert said(unspool.load(run.finish().id)) == [(user, "Shipped")]


def test_a_tool_shows_the_definition_that_the_model_was_given(recorded):
    run = recorded("agents_triage").run
    tool = next(span for span in run.spans if span.name == "refund_order")
    definition = Details(run).of(tool)["tool"]
    assert definition.name == "refund_order" and definition.parameters["properties"]


@pytest.mark.parametrize("case", ["agents_approval", "langgraph_interrupt"])
def test_a_frameworks_pause_ends_one_turn_and_the_answer_begins_the_next(recorded, case):
    asking, answering = turns(recorded(case).run, "g")
    assert asking["pause"] and not answering["pause"]
    assert answering["user"] not in (None, "(resumed)", asking["user"])
