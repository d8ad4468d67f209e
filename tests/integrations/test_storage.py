"""Checkpointers, stores and chat histories in files: a replay reads the tape and writes nothing."""

import json
import sqlite3
from contextlib import closing
from typing import TypedDict

import pytest
from lab import effects, named, notes
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import messages_from_dict, messages_to_dict
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore
from support import cli, with_models, write_program

import unspool
from unspool.integrations.langgraph.store import MAX_SNAPSHOT_ITEMS

THREAD = {"configurable": {"thread_id": "t1"}}
styles = pytest.mark.parametrize("style", ["sync", "async"])


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def replays_without_writing(lab, path, program, read=dump):
    """The second of three calls is recorded, so its replay meets other data than it saw."""
    lab.call(program)
    run = lab.record(program)
    recorded = lab.result
    assert lab.call(program) != recorded
    before, requests = read(path), len(lab.server.requests)
    lab.replay(run, program)
    assert (lab.result, effects, len(lab.server.requests)) == (recorded, [], requests)
    assert read(path) == before
    return run


def chatting(path, style):
    def texts(state):
        return [message.text for message in state["messages"]]

    def agent(saver):
        return create_agent("openai:gpt-4o-mini", checkpointer=saver)

    def sync():
        with SqliteSaver.from_conn_string(str(path)) as saver:
            app = agent(saver)
            app.invoke({"messages": "one"}, THREAD), app.invoke({"messages": "two"}, THREAD)
            return texts(app.get_state(THREAD).values), len(list(app.get_state_history(THREAD)))

    async def asynchronous():
        async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
            app = agent(saver)
            for text in ("one", "two"):
                await app.ainvoke({"messages": text}, THREAD)
            history = [state async for state in app.aget_state_history(THREAD)]
            return texts((await app.aget_state(THREAD)).values), len(history)

    return sync if style == "sync" else asynchronous


@styles
def test_a_checkpointer_is_read_from_the_tape(lab, tmp_path, style):
    replays_without_writing(lab, tmp_path / "db", chatting(tmp_path / "db", style))
    assert len(lab.result[0]) == 8


@styles
def test_a_fork_sees_its_own_checkpoints_and_keeps_them_out_of_the_file(lab, tmp_path, style):
    program = chatting(tmp_path / "db", style)
    run = lab.record(program)
    before, first = dump(tmp_path / "db"), next(span for span in run.spans if span.call)
    lab.replay(run, program, set={first.id: "Something else"})
    assert lab.result[0] == ["one", "Something else", "two", "Reply to: two"]
    assert dump(tmp_path / "db") == before


class Visit(TypedDict, total=False):
    seen: int


def counting(path, style):
    def count(state, store):
        seen = len(store.search(("visits",)))
        store.put(("visits",), f"visit {seen}", {"number": seen})
        return {"seen": store.get(("visits",), f"visit {seen}").value["number"]}

    async def count_async(state, store):
        seen = len(await store.asearch(("visits",)))
        await store.aput(("visits",), f"visit {seen}", {"number": seen})
        return {"seen": (await store.aget(("visits",), f"visit {seen}")).value["number"]}

    def graph(node, store):
        return (
            StateGraph(Visit).add_node("count", node).add_edge(START, "count").compile(store=store)
        )

    def sync():
        with SqliteStore.from_conn_string(str(path)) as store:
            store.setup()
            return graph(count, store).invoke({})

    async def asynchronous():
        async with AsyncSqliteStore.from_conn_string(str(path)) as store:
            await store.setup()
            return await graph(count_async, store).ainvoke({})

    return sync if style == "sync" else asynchronous


@styles
def test_a_store_is_read_from_the_tape_and_kept_as_a_snapshot(lab, tmp_path, style):
    run = replays_without_writing(lab, tmp_path / "db", counting(tmp_path / "db", style))
    (snapshot,) = notes(run, "snapshot")
    items = {node["id"]: node["data"] for node in snapshot["nodes"] if node["kind"] == "item"}
    assert items == {"visits/visit 0": {"number": 0}, "visits/visit 1": {"number": 1}}


def test_what_a_served_tool_wrote_to_a_store_is_read_back(lab):
    @tool
    def remember(city: str, runtime: ToolRuntime) -> str:
        """Remember a city."""
        effects.append("remember")
        runtime.store.put(("cities",), city, {"liked": True})
        return "done"

    def program():
        store = InMemoryStore()
        create_agent("openai:gpt-4o-mini", [remember], store=store).invoke({"messages": "Lima"})
        return store.get(("cities",), "Lima").value

    run = lab.record(program)
    lab.replay(run, program)
    assert (lab.result, effects) == ({"liked": True}, [])


def test_a_fork_reads_its_own_writes_to_a_store(lab, tmp_path):
    def program():
        with SqliteStore.from_conn_string(str(tmp_path / "db")) as store:
            store.setup()
            store.put(("notes",), "last", {"text": ChatOpenAI().invoke("Hi").text})
            return store.get(("notes",), "last").value, [i.value for i in store.search(("notes",))]

    run = lab.record(program)
    before = dump(tmp_path / "db")
    lab.replay(run, program, set={run.spans[0].id: "Bye"})
    assert lab.result == ({"text": "Bye"}, [{"text": "Bye"}])
    assert dump(tmp_path / "db") == before


def test_the_embedding_calls_of_a_store_are_not_missed_in_a_replay(lab):
    def embed(texts):
        return [
            [len(ChatOpenAI().root_client.responses.create(model="m", input=t).output_text), 1]
            for t in texts
        ]

    def program():
        store = InMemoryStore(index={"embed": embed, "dims": 2})
        store.put(("notes",), "tea", {"text": "tea"})
        return [(item.key, item.score) for item in store.search(("notes",), query="rice")]

    run = lab.record(program)
    recorded = lab.result
    lab.replay(run, program)
    assert (lab.result, run.totals.model_calls, len(lab.server.requests)) == (recorded, 2, 2)


class FileHistory(BaseChatMessageHistory):
    def __init__(self, path):
        self.path, self.session_id = path, "s1"

    @property
    def messages(self):
        return messages_from_dict(json.loads(self.path.read_text())) if self.path.exists() else []

    def add_messages(self, messages):
        self.path.write_text(json.dumps(messages_to_dict([*self.messages, *messages])))

    def clear(self):
        self.path.unlink()


@pytest.mark.filterwarnings("ignore:.*RunnableWithMessageHistory")
@styles
def test_a_chat_history_is_read_from_the_tape(lab, tmp_path, style):
    path = tmp_path / "history.json"

    async def program():
        chat = RunnableWithMessageHistory(
            ChatOpenAI(model="gpt-4o-mini"), lambda _: FileHistory(path)
        )
        config = {"configurable": {"session_id": "s1"}}
        reply = chat.invoke("Hi", config) if style == "sync" else await chat.ainvoke("Hi", config)
        return reply.usage_metadata["input_tokens"], len(FileHistory(path).messages)

    run = replays_without_writing(lab, path, program, read=lambda path: path.read_bytes())
    assert [span.kind for span in run.walk()] == ["workflow", "model"]
    assert run.groups == ["s1"]


@pytest.mark.filterwarnings("ignore:.*RunnableWithMessageHistory")
def test_a_fork_reads_its_own_chat_history(lab, tmp_path):
    path = tmp_path / "history.json"

    def program():
        chat = RunnableWithMessageHistory(ChatOpenAI(), lambda _: FileHistory(path))
        for text in ("one", "two"):
            chat.invoke(text, {"configurable": {"session_id": "s1"}})

    run = lab.record(program)
    before = path.read_bytes()
    lab.replay(run, program, set={run.roots[0].children[0].id: "Other"})
    assert [m["content"] for m in lab.server.requests[-1]["messages"]] == ["one", "Other", "two"]
    assert path.read_bytes() == before


APPROVAL = """
import sys
from typing import TypedDict
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

class State(TypedDict, total=False):
    draft: str
    by: str

def write(state):
    return {"draft": "Dear customer"}

def approve(state):
    return {"by": interrupt({"approve": state["draft"]})}

with SqliteSaver.from_conn_string("state.db") as saver:
    app = StateGraph(State).add_sequence([write, approve]).add_edge(START, "write").compile(saver)
    given = Command(resume=sys.argv[1]) if sys.argv[1:] else {}
    print(app.invoke(given, {"configurable": {"thread_id": "order-7"}}).get("by"))
"""


def test_a_resume_in_a_second_process_is_linked_and_replays(tmp_path):
    program = write_program(tmp_path, APPROVAL)
    results = [with_models("run", program, *answer, cwd=tmp_path) for answer in ([], ["Dana"])]
    assert [result.stdout for result in results] == ["None\n", "Dana\n"]
    assert not any("warning" in result.stderr for result in results)
    resumed, paused = (unspool.load(run.id) for run in unspool.runs(group="order-7"))
    (pause,) = notes(paused, "pause")
    assert (paused.status, pause["payload"]) == ("paused", {"approve": "Dear customer"})
    assert notes(resumed, "resume") == [{"token": pause["token"], "value": "Dana"}]
    assert (resumed.status, named(resumed, "write")) == ("ok", [])

    before = (tmp_path / "state.db").read_bytes()
    replays = [cli("replay", run.id, cwd=tmp_path) for run in (paused, resumed)]
    assert [(replay.returncode, replay.stdout) for replay in replays] == [
        (0, "None\n"),
        (0, "Dana\n"),
    ]
    assert (tmp_path / "state.db").read_bytes() == before


def test_a_snapshot_stops_at_its_limit(lab):
    store = InMemoryStore()
    for number in range(MAX_SNAPSHOT_ITEMS + 1):
        store.put(("notes",), str(number), {})
    graph = StateGraph(Visit).add_node("idle", lambda _: {}).add_edge(START, "idle")
    (snapshot,) = notes(lab.record(lambda: graph.compile(store=store).invoke({})), "snapshot")
    assert len(snapshot["edges"]) == MAX_SNAPSHOT_ITEMS
