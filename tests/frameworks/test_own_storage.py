"""What a framework stores on disk by itself, past its hooks, is left as it is by a replay."""

import textwrap

import model_server
import pytest
from environments import environment
from worlds import files_in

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
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in PROGRAMS]
)
def test_it_replays_and_its_files_stay(name, tmp_path):
    (tmp_path / "app.py").write_text(textwrap.dedent(PROGRAMS[name]))
    with model_server.start() as server:
        first = environment(name).run("unspool", "run", "app.py", cwd=tmp_path, url=server.url)
    assert first.returncode == 0, first.stderr
    before = files_in(tmp_path)
    again = environment(name).run("unspool", "replay", cwd=tmp_path, url=server.url)
    assert (again.returncode, again.stdout) == (0, first.stdout), again.stderr
    assert files_in(tmp_path) == before
