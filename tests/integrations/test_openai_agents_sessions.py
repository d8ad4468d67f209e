"""The sessions of the OpenAI Agents SDK, in a replay and in a fork."""

import json

import agents
import pytest
from agents import Agent, Runner
from lab import named

import unspool

MODEL = "gpt-4o-mini"


def test_a_file_backed_session_replays_and_forks_with_its_database_unchanged(lab, tmp_path):
    database = tmp_path / "chat.db"

    async def program():
        session, agent = agents.SQLiteSession("chat", database), Agent(name="A", model=MODEL)
        for question in ("One?", "Two?"):
            await Runner.run(agent, question, session=session)
        session.close()

    lab.call(program)
    run = lab.record(program)
    before = database.read_bytes()
    lab.replay(run, program)
    assert len(lab.server.requests) == 4
    fork = lab.replay(run, program, set={named(run, "gpt-4o-mini-2024-07-18")[0].id: "What if."})
    assert "What if." in json.dumps(lab.server.requests[4])
    lab.replay(fork, program)
    assert len(lab.server.requests) == 5
    assert database.read_bytes() == before


def test_an_advanced_session_branches_and_reports_as_it_did(lab, tmp_path):
    from agents.extensions.memory import AdvancedSQLiteSession

    async def program():
        database = tmp_path / "chat.db"
        session = AdvancedSQLiteSession(session_id="s", db_path=database, create_tables=True)
        agent = Agent(name="A", model=MODEL)
        for question in ("One?", "Two?"):
            await session.store_run_usage(await Runner.run(agent, question, session=session))
        branch = await session.create_branch_from_turn(2)
        await Runner.run(agent, "Three?", session=session)
        found = [branch, session._current_branch_id, await session.get_items(branch_id="main")]
        await session.switch_to_branch("main")
        await session.delete_branch(branch)
        found += [await session.list_branches(), await session.get_session_usage()]
        session.close()
        return found

    lab.round_trip(program)
    assert lab.result[-1]["requests"] == 2


def test_a_session_may_have_a_new_random_id_but_not_another_users(lab):
    def chat(id):
        agent, session = Agent(name="A", model=MODEL), agents.SQLiteSession(id)
        return lambda: Runner.run(agent, "Hi", session=session)

    run = lab.record(chat("chat-5f3a9c"))
    with unspool.replay(run.id) as receipt:
        lab.call(chat("chat-e07b11"))
    assert [(t["recorded"], t["now"]) for t in receipt.tolerated] == [
        ("chat-5f3a9c", "chat-e07b11")
    ]
    with pytest.raises(unspool.ReplayMismatchError, match="the read of session"):
        lab.replay(lab.record(chat("user-1")), chat("user-2"))
