"""Record 10,000 runs. Prints the memory and the open files after 1,000, and at the end."""

import os
from pathlib import Path

from texts import Texts

import unspool

texts = Texts()
unspool.init()
for number in range(1, 10_001):
    with unspool.span("answer", kind="agent", input=texts.of(200)) as agent:
        with unspool.span("look_up", kind="tool", input={"order": number}) as tool:
            tool.output = texts.of(1000)
        agent.output = texts.of(200)
    if number in (1000, 10_000):
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(pages * os.sysconf("SC_PAGE_SIZE"), len(os.listdir("/proc/self/fd")))
