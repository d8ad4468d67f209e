"""`replay --agent` on a graph and a Pydantic AI agent, recorded in a server."""

import sys

import check
import pytest
from support import cli, write_program

import unspool

pytestmark = pytest.mark.slow

TOOL = '''
import os

def weather(city: str) -> str:
    """The weather in a city."""
    print("the tool ran")
    return f"sunny in {city}"
'''
GRAPH = """
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

rule = os.environ.get("RULE", "Be brief.")
app = create_agent("openai:gpt-4o-mini", [weather], system_prompt=rule,
                   checkpointer=InMemorySaver())

def handle(text):
    app.invoke({"messages": text}, {"configurable": {"thread_id": "t1"}})
"""
AGENT = """
from dataclasses import dataclass
from pydantic_ai import Agent

@dataclass
class User:
    name: str

app = Agent("openai:gpt-4o-mini", tools=[weather], instructions=os.environ.get("RULE", "Be brief."),
            deps_type=User)
app.instructions(lambda ctx: f"You talk to {ctx.deps.name}.")
history = []

def handle(text):
    history[:] = app.run_sync(text, deps=User("Ada"), message_history=history).all_messages()
"""
SERVER = """
import unspool
unspool.init()
import service
service.handle("Paris?")
service.handle("Lima?")
"""


@pytest.mark.parametrize("source", [GRAPH, AGENT], ids=["langgraph", "pydantic_ai"])
def test_the_second_request_of_a_server_replays_against_its_agent(tmp_path, monkeypatch, source):
    write_program(tmp_path, TOOL + source, "service.py")
    with check.launch([sys.executable, write_program(tmp_path, SERVER)], cwd=tmp_path) as server:
        assert server.result().stderr == ""
    second, _ = unspool.runs()
    replayed = cli("replay", second.id, "--agent", "service:app", cwd=tmp_path)
    assert replayed.returncode == 0, replayed.stderr
    assert "the tool ran" not in replayed.stdout
    assert "its result is the same" in replayed.stderr

    monkeypatch.setenv("RULE", "Be thorough.")
    changed = cli("replay", second.id, "--agent", "service:app", cwd=tmp_path)
    assert changed.returncode == 1 and "thorough" in changed.stderr


def test_another_result_of_the_agent_is_other_output(tmp_path):
    source = "import unspool\n@unspool.traced(kind='agent')\ndef desk(text):\n    return 'Hello'\n"
    program = write_program(tmp_path, source + "if __name__ == '__main__': desk('Hi')", "desk.py")
    cli("run", program, cwd=tmp_path)
    replay = ("replay", unspool.load().id, "--agent", "desk:desk", "--strict")
    assert cli(*replay, cwd=tmp_path).returncode == 0

    write_program(tmp_path, source.replace("Hello", "Go away"), "desk.py")
    changed = cli(*replay, cwd=tmp_path)
    assert changed.returncode == 1
    assert "same calls, other output" in changed.stderr and "Go away" in changed.stderr
