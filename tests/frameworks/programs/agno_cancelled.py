"""An agent, a team and a workflow, each cancelled at the first event of its stream."""

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.team import Team
from agno.workflow import Step, Workflow

model = OpenAIChat("gpt-4o-mini")
helper = Agent(name="helper", model=model)
for runner in (
    Agent(name="agent", model=model),
    Team(name="team", model=model, members=[helper]),
    Workflow(name="workflow", steps=[Step("ask", agent=helper)]),
):
    events = runner.run("Hello there, my good friend.", stream=True)
    runner.cancel_run(next(events).run_id)
    print([event.event for event in events])
