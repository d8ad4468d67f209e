import logging

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.run import RunContext
from agno.team import Team
from orders import LATER, PROMPT, pay_back, stock

logging.disable()


def refund(run_context: RunContext, order: int) -> str:
    """Refund an order."""
    run_context.session_state["refunded"] = order
    return pay_back(order)


billing = Agent(name="billing", model=OpenAIChat("gpt-4o-mini"), tools=[stock, refund])
agent = Team(
    [billing],
    name="triage",
    model=OpenAIChat("gpt-4o-mini"),
    db=SqliteDb(db_file="sessions.db"),
    add_history_to_context=True,
)


def main():
    first = agent.run(PROMPT, session_id="chat-7")
    streamed = [event.content for event in agent.run(LATER, session_id="chat-7", stream=True)]
    return first.content, streamed, agent.get_session_state("chat-7").get("refunded")


if __name__ == "__main__":
    print(main())
