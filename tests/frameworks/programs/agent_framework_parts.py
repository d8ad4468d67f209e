"""Parts of Agent Framework that the support desk does not use. The argument names one."""

import asyncio
import sys

import agent_framework as af
from agent_framework.openai import OpenAIChatCompletionClient
from orders import PROMPT

client = OpenAIChatCompletionClient(model="gpt-4o-mini")


class Parrot(af.BaseAgent):
    def run(self, messages, *, stream=False, **_):
        return self._words(messages)

    async def _words(self, said):
        for word in said.split():
            text = af.Content.from_text(word.upper())
            yield af.AgentResponseUpdate(contents=[text], role="assistant")


async def own_agent():
    print([update.text async for update in Parrot(name="parrot").run("a b", stream=True)])


async def abandoned_stream():
    async for _ in af.Agent(client).run(PROMPT, stream=True):
        break


async def notes():
    """The prompt of the second run tells the model what its tools noted in the first."""
    memory = af.FileMemoryProvider(af.FileSystemAgentFileStore("memory"), scope="ada")
    agent = af.Agent(client, context_providers=[af.TodoProvider(), memory])
    session = agent.create_session()
    for _ in range(2):
        print((await agent.run(PROMPT, session=session)).text)


async def checkpoints():
    storage = af.FileCheckpointStorage("checkpoints")
    agents = [af.Agent(client, name=name) for name in ("first", "second")]
    builder = af.WorkflowBuilder(start_executor=agents[0], name="desk", checkpoint_storage=storage)
    await builder.add_edge(*agents).build().run(PROMPT)
    saved = await storage.list_checkpoints(workflow_name="desk")
    waiting = (each for one in saved for sent in one.messages.values() for each in sent)
    print([each.data.agent_response.text for each in waiting if each.source_id == "first"])


asyncio.run(globals()[sys.argv[1]]())
