"""A Haystack agent whose tools read and change the project."""

import subprocess
from pathlib import Path

from haystack.components.agents import Agent
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.dataclasses import ChatMessage
from haystack.tools import create_tool_from_function


def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


def write_file(path: str, text: str) -> str:
    """Replace a file."""
    return f"wrote {Path(path).write_text(text)} characters"


def run_tests() -> str:
    """Run the tests."""
    return subprocess.run(["sh", "check.sh"], capture_output=True, text=True, check=False).stdout


if __name__ == "__main__":
    tools = [create_tool_from_function(each) for each in (read_file, write_file, run_tests)]
    agent = Agent(chat_generator=OpenAIChatGenerator(model="gpt-4o-mini"), tools=tools)
    print(agent.run(messages=[ChatMessage.from_user("Mend calc.py.")])["messages"][-1].text)
