"""LangGraph: steps, state, routes and pauses, recorded, replayed and forked."""

import operator
from typing import Annotated, Literal, TypedDict

import pytest
from lab import changes, effects, named, notes
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import CachePolicy, Command, Send, interrupt
from pydantic import BaseModel
from support import outline

from unspool.integrations.langgraph.graph import declared_graph

both = pytest.mark.parametrize("method", ["invoke", "ainvoke"])
THREAD = {"configurable": {"thread_id": "t1"}}


class State(TypedDict, total=False):
    text: str
    log: Annotated[list[str], operator.add]


def say(text):
    return ChatOpenAI(model="gpt-4o-mini").invoke(text).text


async def call(graph, method, *args, **options):
    result = getattr(graph, method)(*args, **options)
    return await result if method.startswith("a") else result


def sequence(*nodes, state=State, **options):
    graph = StateGraph(state).add_sequence(nodes)
    return graph.add_edge(START, next(iter(graph.nodes))).compile(**options)


@tool
def stamp(text: str) -> str:
    """Stamp a text."""
    effects.append(f"stamp {text}")
    return f"[{text}]"


def test_the_flow_keeps_the_route_not_taken_and_the_ranked_documents(recorded):
    run = recorded("langgraph_flow").run
    assert run.info["versions"].keys() >= {"langgraph", "langchain-core"}
    (route,) = notes(run, "route")
    assert (route["source"], route["to"]) == ("classify", ["policy", "stock"])
    assert [choice["name"] for choice in route["candidates"]] == ["policy", "stock", "small_talk"]
    (retrieval,) = [span for span in run.spans if span.kind == "retrieval"]
    assert retrieval.input == {"query": "returns"}
    assert retrieval.notes[0].data["items"] == [
        {"rank": 1, "content": "Returns are free for 30 days.", "source": "returns.md"}
    ]


def test_the_flow_gives_each_step_its_own_diff(recorded):
    run = recorded("langgraph_flow").run
    policy = "Reply to: Summarise: Returns are free for 30 days."
    stock = "Reply to: 12 in stock. Can I return my kettle?"
    answer = f"{policy} / {stock}".replace("Reply to: ", "")
    assert {s.name: changes(s) for s in run.spans if s.kind == "step" and s.status != "failed"} == {
        "classify": [("added", "topic", "returns")],
        "policy": [("added", "notes[0]", policy)],
        "stock": [("added", "notes[1]", stock)],
        "write": [("added", "answer", answer)],
        "draft": [("added", "draft", f"Reply to: {policy} / {stock}")],
        "polish": [("added", "answer", answer)],
    }
    assert [span.status for span in named(run, "stock")] == ["failed", "warning"]
    assert notes(run, "retry") == [
        {"attempt": 2, "error": "ConnectionError: warehouse did not answer"}
    ]
    declared = {node["id"] for node in notes(run, "graph")[0]["nodes"]}
    assert {span.attrs["node"] for span in run.spans if span.kind == "step"} < declared
    assert "step:small_talk" in declared


@both
def test_each_send_is_a_step_with_its_share_of_the_state(lab, method):
    def work(state):
        return {"log": [say(stamp.invoke({"text": state["text"]}))]}

    graph = StateGraph(State).add_node(work)
    graph.add_conditional_edges(START, lambda s: [Send("work", {"text": t}) for t in s["text"]])
    run = lab.round_trip(lambda: call(graph.compile(), method, {"text": "abc"}))
    assert {span.input["text"]: changes(span) for span in named(run, "work")} == {
        text: [("added", f"log[{at}]", f"Reply to: [{text}]")] for at, text in enumerate("abc")
    }
    assert [(route["to"], route["mode"]) for route in notes(run, "route")] == [("work", "send")]


@both
def test_a_command_is_a_route_with_the_other_choices(lab, method):
    def decide(state) -> Command[Literal["yes", "no"]]:
        return Command(goto="yes", update={"text": "decided"})

    graph = StateGraph(State).add_node(decide).add_edge(START, "decide")
    graph.add_node("yes", lambda _: {"log": ["yes"]}).add_node("no", lambda _: {})
    run = lab.round_trip(lambda: call(graph.compile(), method, {"text": "open"}))
    (route,) = notes(run, "route")
    assert (route["to"], route["candidates"]) == ("yes", [{"name": "yes"}, {"name": "no"}])
    assert changes(named(run, "decide")[0]) == [("changed", "text", "decided")]


@both
def test_an_interrupt_is_a_pause_and_no_error(lab, method):
    def approve(state):
        return {"text": interrupt("approve?")}

    def program():
        inner = sequence(approve)
        return call(sequence(("review", inner), checkpointer=InMemorySaver()), method, {}, THREAD)

    run = lab.record(program)
    assert outline(run) == [
        "workflow LangGraph paused",
        "  step review paused",
        "    step approve paused",
    ]
    assert (run.status, run.groups) == ("paused", ["t1"])
    token = lab.result["__interrupt__"][0].id
    assert notes(run, "pause") == [{"reason": "interrupt", "payload": "approve?", "token": token}]
    assert not any(span.error for span in run.spans)
    assert lab.replay(run, program).status == "paused"


@both
def test_an_exception_in_the_same_node_is_an_error(lab, method):
    def approve(state):
        raise ValueError("no reviewer")

    async def program():
        with pytest.raises(ValueError, match="no reviewer"):
            await call(sequence(("review", sequence(approve))), method, {})

    run = lab.round_trip(program)
    assert {span.status for span in run.spans} == {"failed"}
    assert run.span(run.roots[0].origin).name == "approve"


@both
def test_a_tool_may_interrupt(lab, method):
    @tool
    def pay(amount: int) -> str:
        """Pay, once somebody agrees."""
        effects.append("pay")
        return f"paid {amount}, says {interrupt({'amount': amount})}"

    def agent(state):
        return {
            "messages": ChatOpenAI(model="gpt-4o-mini").bind_tools([pay]).invoke(state["messages"])
        }

    async def program():
        graph = StateGraph(MessagesState).add_node(agent).add_node(ToolNode([pay]))
        graph.add_edge(START, "agent").add_edge("tools", "agent")
        app = graph.add_conditional_edges("agent", tools_condition).compile(InMemorySaver())
        (asked,) = (await call(app, method, {"messages": "Pay 5"}, THREAD))["__interrupt__"]
        done = await call(app, method, Command(resume={asked.id: "Dana"}), THREAD)
        return asked.value, done["messages"][-1].text

    run = lab.round_trip(program)
    assert lab.result == ({"amount": 5}, "Answer: paid 5, says Dana")
    assert (run.status, run.totals.tool_calls, run.totals.tool_errors) == ("ok", 1, 0)


@both
def test_parallel_interrupts_are_answered_one_by_one(lab, method):
    async def program():
        graph = StateGraph(State)
        for name in "ab":
            graph.add_node(name, lambda _, name=name: {"log": [interrupt(name)]}).add_edge(
                START, name
            )
        app = graph.compile(InMemorySaver())
        asked = {i.value: i.id for i in (await call(app, method, {}, THREAD))["__interrupt__"]}
        return (await call(app, method, Command(resume={asked["a"]: "yes"}), THREAD))["log"]

    run = lab.round_trip(program)
    assert run.status == "paused"
    assert [note["value"] for note in notes(run, "resume")] == ["yes"]


def test_a_breakpoint_with_an_edit_and_time_travel(lab):
    def first(state):
        return {"log": [say("one")]}

    def second(state):
        return {"log": [say(state["text"])]}

    def program():
        app = sequence(first, second, checkpointer=InMemorySaver(), interrupt_before=["second"])
        app.invoke({"text": "old"}, THREAD)
        before = app.get_state(THREAD)
        app.update_state(THREAD, {"text": "new"})
        edited = app.invoke(None, THREAD)
        steps = [state.metadata["step"] for state in app.get_state_history(THREAD)]
        return before.next, edited, steps, app.invoke(None, before.config)

    run = lab.round_trip(program)
    assert lab.result[3]["log"] == ["Reply to: one", "Reply to: old"]
    assert notes(run, "pause")[0]["payload"] == {"next": ["second"]}
    assert run.status == "ok"
    assert notes(run, "checkpoint")


@pytest.mark.parametrize("mode", ["values", "updates", "messages", "tasks", ["custom", "debug"]])
@pytest.mark.parametrize("style", ["sync", "async"])
def test_every_stream_mode_gives_the_same_tree(lab, mode, style):
    def write(state):
        return {"text": say("Hello")}

    async def program():
        app, options = (
            sequence(("inner", sequence(write))),
            {"stream_mode": mode, "subgraphs": True},
        )
        if style == "sync":
            return len(list(app.stream({}, **options)))
        return len([item async for item in app.astream({}, **options)])

    run = lab.round_trip(program)
    assert outline(run) == [
        "workflow LangGraph ok",
        "  step inner ok",
        "    step write ok",
        "      model gpt-4o-mini ok",
    ]
    assert changes(named(run, "write")[0]) == [("added", "text", "Reply to: Hello")]
    assert run.roots[0].output["text"] == "Reply to: Hello"


def test_leaving_a_stream_early_cancels_the_graph(lab):
    def program():
        for update in sequence(("a", lambda _: {"text": "a"}), ("b", lambda _: {})).stream({}):
            return update

    run = lab.round_trip(program)
    assert outline(run) == ["workflow LangGraph cancelled", "  step a ok"]


def test_the_functional_api_shows_its_tasks_and_resumes(lab):
    @task
    def draft(topic):
        return say(topic)

    def program():
        @entrypoint(checkpointer=InMemorySaver())
        def essay(topics):
            drafts = [future.result() for future in [draft(topic) for topic in topics]]
            return stamp.invoke({"text": interrupt(drafts)})

        essay.invoke(["tea", "rice"], THREAD)
        return essay.invoke(Command(resume="fine"), THREAD)

    run = lab.round_trip(program)
    assert (lab.result, run.status, run.totals.model_calls) == ("[fine]", "ok", 2)
    assert sorted(span.output for span in named(run, "draft", "step")) == [
        "Reply to: rice",
        "Reply to: tea",
    ]
    assert [[child.kind for child in s.children] for s in named(run, "draft")] == [["model"]] * 2


def test_async_tasks_of_the_functional_api_keep_their_calls(lab):
    @task
    async def draft(topic):
        return (await ChatOpenAI(model="gpt-4o-mini").ainvoke(topic)).text

    @entrypoint()
    async def essay(topics):
        return [await future for future in [draft(topic) for topic in topics]]

    run = lab.round_trip(lambda: essay.ainvoke(["tea", "rice"]))
    assert all(s.output == s.children[0].call.reply.text for s in named(run, "draft"))
    assert len(named(run, "draft")) == 2


class Order(BaseModel):
    items: dict[str, int] = {}
    note: str | None = None


def test_a_model_as_state_shows_what_was_added_changed_and_removed(lab):
    def edit(order):
        return {"items": {"tea": 2, "rice": 1}}

    run = lab.round_trip(
        lambda: sequence(edit, state=Order).invoke(Order(items={"tea": 1, "jam": 1}))
    )
    assert sorted(changes(named(run, "edit")[0])) == [
        ("added", "items.rice", 1),
        ("changed", "items.tea", 2),
        ("removed", "items.jam", None),
    ]


def test_a_list_that_a_node_changes_in_place_still_shows_as_changed(lab):
    def edit(state):
        state["items"].append("tea")
        return state

    shopping = TypedDict("shopping", {"items": list})  # noqa: UP013
    run = lab.round_trip(lambda: sequence(edit, state=shopping).invoke({"items": ["jam"]}))
    assert changes(named(run, "edit")[0]) == [("added", "items[1]", "tea")]


@pytest.mark.parametrize("method", ["batch", "abatch"])
def test_graphs_that_run_at_once_are_not_diffed_against_each_other(lab, method):
    app = sequence(("a", lambda s: {"log": [say(s["text"])]}), ("b", lambda s: {"log": ["b"]}))
    run = lab.round_trip(lambda: call(app, method, [{"text": text} for text in "xyz"]))
    assert [changes(span) for span in named(run, "b")] == [[("added", "log[1]", "b")]] * 3


def test_a_loop_that_hits_the_recursion_limit_fails_with_numbered_hops(lab):
    graph = StateGraph(State).add_node("again", lambda _: {"log": ["x"]}).add_edge(START, "again")
    graph.add_conditional_edges("again", lambda state: "again" if state else END)

    def program():
        with pytest.raises(GraphRecursionError):
            graph.compile().invoke({}, {"recursion_limit": 3})

    run = lab.round_trip(program)
    assert [span.hop for span in named(run, "again")] == [1, 2, 3]
    assert run.roots[0].error.type == "GraphRecursionError"
    assert notes(run, "route")[0]["candidates"] == [{"name": "again"}, {"name": "END"}]


def test_a_cached_node_makes_no_second_call(lab):
    def program():
        graph = StateGraph(State).add_edge(START, "slow")
        graph.add_node("slow", lambda s: {"log": [say(s["text"])]}, cache_policy=CachePolicy())
        app = graph.compile(cache=InMemoryCache())
        return [app.invoke({"text": "x"}) for _ in range(2)]

    assert lab.round_trip(program).totals.model_calls == 1


def stamping(name):
    return name, lambda state: {"text": say(stamp.invoke({"text": name + state["text"][-2:]}))}


@both
def test_a_fork_from_a_step_of_a_subgraph_repeats_nothing_before_it(lab, method):
    app = sequence(("inner", sequence(*map(stamping, "abc"))))
    run = lab.record(lambda: call(app, method, {"text": ""}))
    original = run.path.read_bytes()
    fork = lab.replay(run, lambda: call(app, method, {"text": ""}), start=named(run, "c")[0].id)
    assert (effects, len(lab.server.requests)) == (["stamp c]]"], 4)
    marks = [span.attrs["replay"] for span in fork.spans if span.kind in ("tool", "model")]
    assert marks == ["served"] * 4 + ["live"] * 2
    assert run.path.read_bytes() == original


@both
def test_a_set_result_changes_the_rest_of_the_graph(lab, method):
    app = sequence(*map(stamping, "ab"))
    run = lab.record(lambda: call(app, method, {"text": ""}))
    options = {"set": {named(run, "stamp")[0].id: "XY"}, "on_mismatch": "live"}
    lab.replay(run, lambda: call(app, method, {"text": ""}), **options)
    assert lab.result["text"] == "Reply to: [bXY]"
    assert effects == ["stamp bXY"]


def test_the_declared_graph_is_read_without_running_it():
    graph = StateGraph(State).add_node("inner", sequence(("deep", lambda _: 1 / 0)))
    graph.add_node("tools", ToolNode([stamp])).add_edge(START, "inner")
    graph.add_conditional_edges("inner", lambda _: 1 / 0, {"more": "tools", "done": END})
    found = declared_graph(graph)
    edges = {(edge["source"], edge["target"], edge["conditional"]) for edge in found["edges"]}
    assert edges >= {
        ("step:inner", "step:tools", True),
        ("step:inner", "end:__end__", True),
        ("step:tools", "tool:stamp", False),
    }
    assert {
        "id": "step:inner/deep",
        "name": "deep",
        "kind": "step",
        "parent": "step:inner",
    } in found["nodes"]
