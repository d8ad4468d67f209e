import asyncio
import re

import check
import pytest
from support import UNSPOOL

import unspool
from unspool.recorder.console import console_listener


@pytest.fixture
def console(capsys):
    remove = unspool.add_listener(console_listener())
    yield lambda: capsys.readouterr().err.splitlines()
    remove()


def untimed(lines):
    return [re.sub(r" (<?\d+ms|\d+\.\ds)\b", " T", line[len("unspool 1234 ") :]) for line in lines]


async def test_overlapping_calls_each_end_with_their_own_arguments_and_result(console):
    second_done = asyncio.Event()

    @unspool.tool
    async def weather(city):
        if city == "Oslo":
            await second_done.wait()
            raise TimeoutError("no answer\x1b[2J")
        second_done.set()
        return "sunny"

    with unspool.run(), unspool.span("planner", kind="agent"):
        await asyncio.gather(weather("Oslo"), weather("Rome"), return_exceptions=True)
    lines = console()
    assert untimed(lines) == [
        "start  agent planner",
        'start  tool weather(city="Oslo") in planner',
        'start  tool weather(city="Rome") in planner',
        'done   tool weather(city="Rome") in planner T: sunny',
        'failed tool weather(city="Oslo") in planner T: TimeoutError: no answer\\x1b[2J',
        "done   agent planner T",
    ]
    tags = [line.split()[1] for line in lines]
    assert tags[:3] == tags[:2:-1]


def test_a_hand_written_loop_shows_its_context_tokens_and_tools(tmp_path, store):
    prefix, env = [*UNSPOOL, "run", "--console"], {"UNSPOOL_DIR": str(store)}
    result = check.run_case("openai_loop", prefix, env, tmp_path)
    lines = untimed(x for x in result.stderr.splitlines() if re.match(r"unspool .{4} \w", x))
    models = [span for span in unspool.load().spans if span.call]
    starts = [line for line in lines if line.startswith("start  model")]
    assert [int(re.search(r"(\d+) message", line)[1]) for line in starts] == [
        len(span.call.prompt.messages) for span in models
    ]
    first = models[0].call
    asked = first.reply.tool_calls[0].name
    assert f"{first.usage.input_tokens:,} in, {first.usage.output_tokens} out" in lines[1]
    assert f"asks for {asked}(" in lines[1] and lines[2].startswith(f"start  tool {asked}(")
