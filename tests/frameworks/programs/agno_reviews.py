"""A workflow with two steps that wait for a person. Arguments: how many are answered, and how."""

import sys

from agno.db.sqlite import SqliteDb
from agno.workflow import Step, StepOutput, Workflow
from agno.workflow.types import HumanReview

answers, how = int(sys.argv[1]), sys.argv[2]


def reviewed(name):
    review = HumanReview(requires_confirmation=True)
    return Step(name, executor=lambda _: StepOutput(content=f"{name} done"), human_review=review)


workflow = Workflow(
    name="Refund", steps=[reviewed("check"), reviewed("pay")], db=SqliteDb(db_file="sessions.db")
)


def finish(started):
    if how == "plain":
        return started
    events = list(started)
    return workflow.get_run_output(events[0].run_id)


stream = how == "stream"
output = finish(workflow.run("order 7", stream=stream))
for _ in range(answers):
    for requirement in output.steps_requiring_confirmation:
        requirement.confirm()
    output = finish(workflow.continue_run(output, stream=stream))
print(output.status)
