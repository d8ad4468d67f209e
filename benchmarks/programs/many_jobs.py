"""A batch that gives each job a fresh UUID, and names it in two tool calls."""

import sys
import uuid

import unspool


@unspool.tool
def enqueue(job: str) -> str:
    return "ok"


@unspool.tool
def status(job: str) -> str:
    return "queued"


for _ in range(int(sys.argv[1])):
    enqueue(job := str(uuid.uuid4()))
    status(job)
