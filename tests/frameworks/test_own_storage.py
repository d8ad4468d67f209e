"""What a framework stores on disk by itself, past its hooks, is left as it is by a replay."""

import textwrap

import model_server
import pytest
from environments import environment
from worlds import files_in

import unspool

PROGRAMS = {
    "google-adk": """
        import asyncio
        from google.adk.events import Event
        from google.adk.sessions.sqlite_session_service import SqliteSessionService

        async def main():
            service = SqliteSessionService("sessions.db")
            session = await service.create_session(app_name="desk", user_id="ada", session_id="1")
            await service.append_events(session, [Event(author=name) for name in ("user", "desk")])
            print([event.author for event in session.events])

        asyncio.run(main())
    """,
    "agno": '''
        from agno.agent import Agent
        from agno.models.openai import OpenAIChat
        from agno.tools import tool

        @tool(cache_results=True, cache_dir="cache")
        def weather(city: str) -> str:
            """The weather there."""
            return "sun"

        print(Agent(model=OpenAIChat(id="gpt-4o-mini"), tools=[weather]).run("Lima?").content)
    ''',
    "agno knowledge": """
        import logging, os
        from agno.knowledge.knowledge import Knowledge
        from agno.vectordb.base import VectorDb

        class Folder(VectorDb):
            exists = upsert_available = content_hash_exists = lambda *_, **__: False
            def create(self): os.makedirs("pages", exist_ok=True)
            def insert(self, *_, **__): open("pages/returns", "w").write("Two weeks.")
            def delete_by_name(self, name): os.system(f"rm -f pages/{name}")

        logging.disable()  # The insert logs, and a replay skips it.
        Folder.__abstractmethods__ = ()
        manual = Knowledge(vector_db=Folder())
        manual.remove_vectors_by_name("returns")
        manual.insert(name="returns", text_content="Two weeks.")
        print("renewed")
    """,
    "strands": """
        import asyncio, strands
        from strands.memory import MemoryManager, types
        from strands.models.openai import OpenAIModel

        class Diary(types.MemoryStore):
            name = description = "diary"
            max_search_results, writable, extraction = 3, True, True
            async def search(self, *_, **__): return []
            async def add_messages(self, messages, *_, **__): open("diary", "a").write("turn ")

        async def chat(memory):
            model = OpenAIModel(model_id="gpt-4o-mini")
            await strands.Agent(model, memory_manager=memory).invoke_async("Call me Ada.")
            await memory.flush()

        asyncio.run(chat(MemoryManager(stores=[Diary()])))
    """,
    "dspy": """
        import dspy

        def pay(amount: int) -> str:
            return f"wrote {open('ledger', 'a').write(str(amount))}"

        amount = len(dspy.LM("openai/gpt-4o-mini", cache=False)("How much?")[0])
        call = dspy.ToolCalls.ToolCall(name="pay", args={"amount": amount})
        print(call.execute(functions=[dspy.Tool(pay)]))
    """,
    "crewai": """
        from crewai import Agent, Crew, Task
        from crewai.state.checkpoint_config import CheckpointConfig

        desk = Agent(role="Desk", goal="Help.", backstory="None.", llm="openai/gpt-4o-mini")
        task = Task(description="Greet.", expected_output="A greeting.", agent=desk)
        latest = CheckpointConfig(location="checkpoints", max_checkpoints=1)
        print(Crew(agents=[desk], tasks=[task], checkpoint=latest).kickoff().raw)
    """,
}


@pytest.mark.parametrize(
    "name", [pytest.param(key, marks=pytest.mark.xdist_group(key.split()[0])) for key in PROGRAMS]
)
def test_it_replays_and_its_files_stay(name, tmp_path):
    run = environment(name.split()[0]).run
    (tmp_path / "app.py").write_text(textwrap.dedent(PROGRAMS[name]))
    with model_server.start() as server:
        first = run("unspool", "run", "app.py", cwd=tmp_path, url=server.url)
    assert first.returncode == 0, first.stderr
    assert unspool.load("last", dir=tmp_path / ".unspool").files
    before = files_in(tmp_path)
    again = run("unspool", "replay", cwd=tmp_path, url=server.url)
    assert (again.returncode, again.stdout) == (0, first.stdout), again.stderr
    assert files_in(tmp_path) == before
