import asyncio

import dspy

model = dspy.LM("openai/gpt-4o-mini")
print(model("Hello."), asyncio.run(model.acall("Good day.")))
