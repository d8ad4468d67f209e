"""An Agents SDK agent with tau-bench's retail tools and policy. It catches its own errors."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any


def from_tau_bench(name: str) -> Any:
    """Without its packages' own modules, which import LiteLLM."""
    for package in ("tau_bench", "tau_bench.envs", "tau_bench.envs.retail"):
        module = sys.modules.setdefault(package, ModuleType(package))
        module.__path__ = [str(Path(os.environ["TAU_BENCH"], *package.split(".")))]
    return import_module(f"tau_bench.envs.retail.{name}")


def main(question: str) -> None:
    from agents import Agent, FunctionTool, Runner

    data, rule = from_tau_bench("data").load_data(), Path("rule.txt").read_text()

    def as_tool(tool: Any) -> FunctionTool:
        async def invoke(context: Any, arguments: str) -> str:
            return str(tool.invoke(data, **json.loads(arguments)))

        info = tool.get_info()["function"]
        described = info["name"], info["description"], info["parameters"]
        return FunctionTool(*described, invoke, strict_json_schema=False)

    tools = [as_tool(tool) for tool in from_tau_bench("tools").ALL_TOOLS]
    policy = from_tau_bench("wiki").WIKI + rule
    agent = Agent(name="retail", model="gpt-4o-mini", instructions=policy, tools=tools)
    try:
        answer = Runner.run_sync(agent, question, max_turns=60).final_output
        if question in json.loads(os.environ.get("BREAKS_ON", "[]")):
            answer = answer.txt
    except Exception:
        answer = "Sorry, something went wrong."
    print(answer)


if __name__ == "__main__":
    main(sys.argv[1])
