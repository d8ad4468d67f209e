"""The turns of loops that no framework marks."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
from support import outline

import unspool

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]


@unspool.tool
def weather(city):
    return f"{city} is sunny"


def reply_to(messages, **options):
    reply = openai.OpenAI().chat.completions.create(model="m", messages=messages, **options)
    messages.append(reply.choices[0].message.model_dump(exclude_none=True))
    return reply.choices[0].message


def loop(question):
    messages = [{"role": "user", "content": question}]
    while asked := reply_to(messages, tools=TOOLS).tool_calls:
        for call in asked:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def test_a_loop_gets_its_turns_and_its_calls_keep_their_rows(lab):
    run = lab.round_trip(lambda: loop("Lima or Oslo?"))
    assert outline(run) == [
        *("step turn 1 ok", "  model m ok", "  tool weather ok", "  tool weather ok"),
        *("step turn 2 ok", "  model m ok"),
    ]
    assert [run.span(row).kind for row in (1, 2, 3, 4)] == ["model", "tool", "tool", "model"]


def test_a_loop_compares_with_a_run_that_has_no_turns_call_by_call(lab):
    with_tool = lab.record(lambda: loop("Lima?"))
    lab.server.script = lambda talk: "I do not know."
    found = unspool.diff(with_tool.id, lab.record(lambda: loop("Lima?")).id)
    assert found.summary == "The runs part at tool weather (A #2): only A has this step."


def test_loops_that_run_side_by_side_keep_their_own_tools(lab):
    cities = ["Paris", "Tokyo", "Lima", "Oslo"]
    run = lab.record(lambda: list(ThreadPoolExecutor(4).map(loop, cities)))
    firsts = [conversation.children[0].children for conversation in run.roots]
    told = [(model.call.prompt.messages[0].text, tool.input["city"]) for model, tool in firsts]
    assert sorted(told) == sorted((city, city) for city in cities) and len(run.spans) == 24


def test_equal_calls_of_two_conversations_go_one_to_each(lab):
    lab.server.delay = 0.05
    run = lab.record(lambda: list(ThreadPoolExecutor(3).map(loop, ["Lima or Oslo?"] * 3)))
    assert [len(span.children) for span in run.spans if span.name == "turn 1"] == [3, 3, 3]


def test_a_loop_that_parses_its_actions_from_text_gets_turns(lab):
    lab.server.script = lambda talk: "Sunny." if "sunny" in talk.prompt else "Action: weather Lima"

    def program():
        messages = [{"role": "user", "content": "How is it there?"}]
        while (said := reply_to(messages).content).startswith("Action"):
            messages.append({"role": "user", "content": weather(said.split()[-1])})

    assert [len(turn.children) for turn in lab.record(program).roots] == [2, 1]


def test_a_chat_whose_replies_ask_for_nothing_gets_none(lab):
    def program():
        messages = []
        for question in ("Hello", "Thanks"):
            weather("Cairo")
            messages.append({"role": "user", "content": question})
            reply_to(messages)

    assert [span.kind for span in lab.record(program).roots] == ["tool", "model"] * 2


def test_turns_that_the_program_marks_are_left_alone(lab):
    run = lab.record(unspool.traced(name="ask", kind="step")(lambda: loop("Lima?")))
    assert [span.kind for span in run.spans] == ["step", "model", "tool", "model"]
