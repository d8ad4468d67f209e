import contextlib
import io

import orders
from crewai import Agent, Crew, Task
from crewai.flow import Flow, listen, persist, start
from crewai.tools import BaseTool, tool
from orders import PROMPT, pay_back


class Refund(BaseTool):
    name: str = "refund"
    description: str = "Refund an order."

    def _run(self, order: int) -> str:
        return pay_back(order)


def crew():
    common = {"goal": "Help.", "backstory": "Of the desk.", "llm": "openai/gpt-4o-mini"}
    billing = Agent(role="billing", tools=[tool(orders.stock), Refund()], **common)
    triage = Agent(role="triage", allow_delegation=True, **common)
    task = Task(name="settle", description="{request}", expected_output="An answer.", agent=triage)
    return Crew(name="desk", agents=[triage, billing], tasks=[task])


@persist()
class Desk(Flow):
    @start()
    def read(self):
        self.state["request"] = PROMPT

    @listen(read)
    def settle(self):
        return crew().kickoff({"request": self.state["request"]}).raw


agent = crew()


def main():
    with contextlib.redirect_stdout(io.StringIO()):  # Its panels hold random ids.
        return Desk(suppress_flow_events=True).kickoff()


if __name__ == "__main__":
    print(main())
