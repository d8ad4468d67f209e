import sys

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.tools import tool
from orders import PROMPT, pay_back


@tool(requires_confirmation=True)
def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


def look_up(order: int) -> str:
    """Look an order up. Its run context holds the run's id."""
    return "delivered"


database = SqliteDb(db_file="sessions.db")
agent = Agent(id="billing", model=OpenAIChat("gpt-4o-mini"), tools=[look_up, refund], db=database)
print("version", agent.save())
for event in agent.run(PROMPT, stream=True):
    if event.is_paused and "answer" in sys.argv:
        for requirement in event.active_requirements:
            requirement.confirm()
        print(agent.continue_run(run_id=event.run_id, requirements=event.requirements).content)
