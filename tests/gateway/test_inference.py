"""The agents, turns and tools that are read from model calls alone."""

import json
from itertools import count

import pytest
from canned import serving
from support import outline

import unspool

TOOLS = [{"type": "function", "function": {"name": "work"}}]
TASK = "Find every caller of parse_date."


class Model:
    """Answers each call as the test says, through the gateway."""

    def __init__(self):
        self.ids, self.next = count(), None

    def answer(self, method, path, body):
        return self.next

    def chat(self, prompt, system="You lead.", tools=TOOLS):
        return Chat(self, [message("system", system), message("user", prompt)], tools)


def message(role, content, **more):
    return {"role": role, "content": content, **more}


class Chat:
    def __init__(self, model, messages, tools):
        self.model, self.messages, self.tools, self.waiting = model, messages, tools, []

    def says(self, text=None, **calls):
        asked = [
            {"id": f"c{next(self.model.ids)}", "function": {"name": n, "arguments": json.dumps(a)}}
            for name, arguments in calls.items()
            for n, a in ((name, a) for a in (arguments if type(arguments) is list else [arguments]))
        ]
        said = message("assistant", text, tool_calls=asked)
        self.model.next = {"model": "m", "choices": [{"message": said, "finish_reason": "stop"}]}
        self.send()
        self.messages, self.waiting = [*self.messages, said], asked
        return self

    def send(self):
        self.model.client.ask("/v1/chat/completions", messages=self.messages, tools=self.tools)

    def gets(self, *results):
        pairs = zip(self.waiting, results, strict=True)
        self.messages += [message("tool", text, tool_call_id=call["id"]) for call, text in pairs]
        return self

    def hears(self, text):
        return Chat(self.model, [*self.messages, message("user", text)], self.tools)


@pytest.fixture
def run_of(gateway):
    def record(program):
        model = Model()
        with serving(model.answer) as server, gateway(server.url) as model.client:
            program(model)
        return model.client.run

    return record


def tree(run):
    return [line.removesuffix(" ok") for line in outline(run) if "model m" not in line]


def test_a_loop_is_an_agent_with_turns_and_tools_that_have_results_and_times(run_of):
    run = run_of(
        lambda m: m.chat("Go.").says(read=[{"n": 1}, {"n": 2}]).gets("a", "b").says("Done.")
    )
    assert tree(run) == ["agent main", "  step turn 1", *["    tool read"] * 2, "  step turn 2"]
    agent, _, asking, first, second, _, answering = run.walk()
    assert [(t.input, t.output) for t in (first, second)] == [({"n": 1}, "a"), ({"n": 2}, "b")]
    assert first.started <= asking.ended and first.ended == answering.started
    assert (agent.input, agent.output) == ("Go.", "Done.")
    assert all(span.inferred == (span.call is None) for span in run.spans)
    assert [span.id for span in unspool.load(run.id).walk()] == [span.id for span in run.walk()]


def test_one_call_gets_no_agent_and_a_chat_gets_one(run_of):
    assert tree(run_of(lambda m: m.chat("Hi.", tools=[]).says("Hello."))) == []
    run = run_of(lambda m: m.chat("Hi.", tools=[]).says("Hello.").hears("Bye.").says("Bye."))
    assert tree(run) == ["agent main", "  step turn 1", "  step turn 2"]


def test_parallel_sub_agents_go_below_the_calls_that_gave_their_tasks(run_of):
    other = "Run the tests of the parser."

    def program(m):
        tasks = [{"prompt": TASK, "subagent_type": "scout"}, {"prompt": other}]
        lead = m.chat("Fix it.").says(Task=tasks)
        tester = m.chat(other, "You help.").says(run={})
        m.chat(f"<context/>\n{TASK}", "You help.").says("Two callers.")
        tester.gets("green").says("All pass.")
        lead.gets("Two callers.", "All pass.").says("Fixed.")

    assert tree(run_of(program)) == [
        *("agent main", "  step turn 1"),
        *("    tool Task", "      agent scout", "        step turn 1"),
        *("    tool Task", "      agent Task", "        step turn 1", "          tool run"),
        *("        step turn 2", "  step turn 2"),
    ]


def test_a_sub_agent_in_the_background_is_found_after_its_tool_has_answered(run_of):
    def program(m):
        m.chat("Fix it.").says(spawn={"message": TASK}).gets("started").says("Waiting.")
        m.chat(TASK, "You help.").says("Two callers.")

    run = run_of(program)
    assert [above.name for above in run.ancestors(run.spans[-1])][:3] == [
        "turn 1",
        "spawn",
        "spawn",
    ]


def test_a_call_whose_reply_is_a_tools_result_goes_below_that_tool(run_of):
    def program(m):
        lead = m.chat("Read it.").says(fetch={"url": "a"})
        m.chat("A long page.", "You sum up.", []).says("The page is about kettles.")
        lead.gets("The page is about kettles.").says("Kettles.")

    (tool,) = (span for span in run_of(program).spans if span.kind == "tool")
    assert [child.kind for child in tool.children] == ["model"]


def test_titles_and_summaries_are_set_apart(run_of):
    def program(m):
        m.chat("Fix it.", "Name this chat.", []).says("A fix")
        lead = m.chat("Fix it.").says("Which file?")
        going_on = lead.hears("a.py").says(read={})
        lead.hears("Sum this up.").says("A question.")
        going_on.gets("text").says("Fixed.")

    side, main = run_of(program).roots
    assert (side.name, [c.call.reply.text for c in side.children]) == (
        "side calls",
        ["A fix", "A question."],
    )
    assert len(main.children) == 3


def test_conversations_that_interleave_stay_apart_even_where_they_are_alike(run_of):
    def program(m):
        one, two = (m.chat(TASK).says(search={"query": TASK}) for _ in range(2))
        two.gets("second").says("OK")
        one.gets("first").says("OK")

    roots = run_of(program).roots
    assert [[s.output for s in root.walk() if s.kind == "tool"] for root in roots] == [
        ["first"],
        ["second"],
    ]


def test_a_handoff_starts_another_agent(run_of):
    run = run_of(lambda m: m.chat("Refund.").says(transfer_to_Billing={}).gets("ok").says("Paid."))
    assert [root.name for root in run.roots] == ["main", "Billing"]
    assert (run.totals.handoffs, run.totals.tool_calls) == (1, 0)


def test_a_failed_call_fails_its_turn_and_agent(run_of):
    def program(m):
        chat = m.chat("Go.").says(read={}).gets("text")
        m.next = 500, {}, {"error": {"message": "Down."}}
        chat.send()

    run = run_of(program)
    assert (run.roots[0].status, run.span(run.origin).kind) == ("failed", "model")


def test_a_tool_runs_while_the_run_does_and_is_not_claimed_to_have_run_afterwards(run_of):
    def program(m):
        m.chat("Go.").says(read={})
        m.chat("Other.", tools=[]).says("This call shows that the first has been written.")
        seen.extend(tree(unspool.load(m.client.id))[:3])

    seen = []
    assert "    tool read" not in tree(run_of(program))
    assert seen == ["agent main running", "  step turn 1 running", "    tool read running"]


def test_a_history_that_the_provider_keeps_is_followed(gateway, lab):
    with gateway(lab.server.url) as client:
        first = client.ask("/v1/responses", input="Hi.")
        client.ask("/v1/responses", input="More.", previous_response_id=first["id"])
    assert [len(root.children) for root in client.run.roots] == [2]


def test_calls_with_no_id_are_paired_by_name(gateway, lab):
    tools = [{"function": {"name": "weather", "parameters": {"properties": {"city": {}}}}}]
    ask = {"tools": tools, "stream": False, "messages": [message("user", "Oslo or Lima?")]}
    with gateway(lab.server.url) as client:
        said = client.ask("/api/chat", **ask)["message"]
        ask["messages"] += [said, *(message("tool", t, tool_name="weather") for t in "ab")]
        client.ask("/api/chat", **ask)
    tools = [(span.input["city"], span.output) for span in client.run.spans if span.kind == "tool"]
    assert tools == [("Oslo", "a"), ("Lima", "b")]
