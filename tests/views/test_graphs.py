import operator
import sys
import time
from contextlib import suppress
from typing import Annotated, TypedDict
from xml.etree import ElementTree

import pytest
from run_files import RunFile
from support import ROOT, cli, with_models, write_program

import unspool
from unspool.analysis.graphs import run_graph
from unspool.views.graphs import graph_of, pictures

PROGRAMS = ROOT / "tests/scenarios/programs"
ODD = 'a"] --> x["b {c|d} <b>&amp; \\N `e` #35; %%'


def taken(run):
    return {(e.source, e.target): (e.count, e.failures) for e in run_graph(run).edges}


def test_a_run_shows_its_path_what_it_passed_over_and_what_failed(recorded):
    run = recorded("agents_triage").run
    edges = taken(run)
    assert edges["agent:Triage", "agent:Billing"] == (1, 0)
    assert edges["agent:Triage", "agent:Support"] == (0, 0)
    assert edges["agent:Billing", "tool:refund_order"] == (1, 1)
    assert {node.name: node.count for node in run_graph(run).nodes}["Triage"] == 1


def test_branches_joins_and_subgraphs_are_followed(recorded):
    edges = taken(recorded("langgraph_flow").run)
    assert {edge for edge, (count, _) in edges.items() if not count} == {
        ("step:classify", "step:small_talk"),
        ("step:small_talk", "end:__end__"),
    }
    assert edges["step:stock", "tool:count_stock"] == (2, 1)
    assert edges["step:write/draft", "step:write/polish"] == (1, 0)


def test_a_program_is_drawn_recursively_with_its_cycle(tmp_path):
    assert (
        cli("graph", f"{PROGRAMS}/architecture.py:triage", "-o", tmp_path / "g.dot").returncode == 0
    )
    import pygraphviz

    graph = pygraphviz.AGraph(str(tmp_path / "g.dot"))
    edges = {
        tuple(graph.get_node(n).attr["label"].split("\\n")[0] for n in e) for e in graph.edges()
    }
    assert edges >= {("Triage", "Support"), ("Support", "Triage"), ("ask_shipping", "Shipping")}


@pytest.mark.parametrize(
    ("program", "tool"),
    [
        ("agents_basic", "get_weather"),
        ("langchain_agent", "word_length"),
        ("pydantic_retry", "get_weather"),
    ],
)
def test_a_module_that_starts_its_agent_at_import_calls_nothing(store, program, tool):
    result = with_models("graph", f"{PROGRAMS}/{program}.py:agent")
    assert f"{tool}<br/>tool" in result.stdout, result.stderr
    assert (result.counts["model_calls"], result.effects, store.exists()) == (0, [], False)


def test_a_graph_that_is_defined_after_a_model_call_is_still_found(tmp_path):
    source = """
        import os, urllib.request
        from langgraph.graph import StateGraph
        answer = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b"{}")
        print(answer.status)
        def make():
            return StateGraph(dict).add_node("plan", print).set_entry_point("plan")
    """
    write_program(tmp_path, source, "late.py")
    result = with_models("graph", "late:make", cwd=tmp_path)
    assert "plan<br/>step" in result.stdout, result.stderr
    assert result.requests == []


@pytest.mark.parametrize(
    ("source", "reference", "words"),
    [
        ("x = 1", "program:x", "cannot draw an object of type int"),
        ("x = 1", "program:y", "`program` has no `y`"),
        ("\nx = 1 / 0", "program.py:x", "program.py:2 raised ZeroDivisionError"),
        ("x = 1", "absent:x", "cannot find `absent`"),
        ("x = 1", "program.py", "name its agent"),
    ],
)
def test_what_cannot_be_drawn_is_said(tmp_path, source, reference, words):
    write_program(tmp_path, source)
    result = cli("graph", reference, cwd=tmp_path)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert words in result.stderr


def test_odd_names_stay_text_in_every_format(store, tmp_path):
    run = RunFile(store, ODD)
    agent = run.start("agent", "東京")
    run.tool(ODD, parent=agent)
    run.end(agent)
    mermaid = unspool.draw_graph(run.finish().path, tmp_path / "g.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "g.svg").iterfind(".//{*}text")]
    assert {ODD, "東京"} <= set(texts)
    label = mermaid.splitlines()[2].split('"')[1].removesuffix("<br/>tool")
    assert not set(label) & set('"<>[]{}|`&%\\')
    assert mermaid.count("-->") == 0


def test_a_name_with_no_suffix_is_a_png_and_an_unknown_suffix_is_refused(store, tmp_path):
    run = RunFile(store)
    run.tool("look")
    result = cli("graph", run.finish().id, "-o", tmp_path / "picture")
    assert result.stderr == f"wrote {tmp_path}/picture.png\n"
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(unspool.UnspoolError, match=r"use \.png"):
        unspool.draw_graph("last", tmp_path / "picture.bmp")


def test_pictures_need_the_extra_and_have_a_limit_but_text_has_neither(
    store, tmp_path, monkeypatch
):
    run = RunFile(store)
    run.tool("look")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(unspool.UnspoolError, match=r"pip install .*\[graph\]"):
        unspool.draw_graph("last", tmp_path / "g.png")
    for number in range(pictures.MAX_NODES):
        run.tool(f"tool{number}")
    with pytest.raises(unspool.UnspoolError, match="1,001 nodes"):
        unspool.draw_graph(run.finish().id, tmp_path / "g.png")
    assert unspool.draw_graph("last", tmp_path / "g.dot").count("<br/>tool") == 1001


def test_an_mcp_server_is_drawn_without_being_started():
    from agents import Agent
    from agents.mcp import MCPServerStdio

    server = MCPServerStdio({"command": "no-such-program"}, name="stock")
    graph = graph_of(Agent("Shop", mcp_servers=[server]))
    assert ("mcp", "stock") in [(node.kind, node.name) for node in graph.nodes]
    assert [edge.kind for edge in graph.edges] == ["mcp"]


def langgraph_run(lab, edges, pause_s=0, limit=25):
    from langgraph.errors import GraphRecursionError
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(TypedDict("State", {"notes": Annotated[list, operator.add]}))
    for name in sorted({name for edge in edges for name in edge}):
        graph.add_node(name, lambda state: time.sleep(pause_s) or {"notes": [1]})
    for source, target in [(START, "a"), *edges]:
        if target == "a" and source != START:
            graph.add_conditional_edges(source, lambda state: "a", ["a", END])
        else:
            graph.add_edge(source, target)

    def program():
        with suppress(GraphRecursionError):
            graph.compile().invoke({"notes": []}, {"recursion_limit": limit})

    return lab.record(program)


@pytest.mark.parametrize("pause_s", [0, 0.02])
def test_branches_of_unequal_length_take_their_own_edges_and_no_other(lab, pause_s):
    edges = [("a", "b"), ("a", "c"), ("b", "b2"), ("b2", "d"), ("c", "d")]
    found = taken(langgraph_run(lab, edges, pause_s))
    between_steps = {e: n for e, (n, _) in found.items() if all(i.startswith("step:") for i in e)}
    assert between_steps == {(f"step:{a}", f"step:{b}"): 1 for a, b in edges}


def test_a_recursion_limit_marks_where_the_run_stopped_and_reaches_no_end(lab):
    run = langgraph_run(lab, [("a", "b"), ("b", "a")], limit=4)
    nodes = {node.name: node for node in run_graph(run).nodes}
    assert "Recursion limit of 4" in nodes["b"].stopped
    assert nodes["a"].stopped is None
    assert [node.count for node in nodes.values() if node.kind == "end"] == [0]
    assert "stopped here" in unspool.draw_graph(run)


def test_steps_of_one_name_in_different_places_are_different_nodes(store):
    run = RunFile(store)
    for outer in ("research", "write", "research"):
        holder = run.start("step", outer, run.last + 1)
        for name in ("plan", outer):
            run.end(run.start("step", name, run.last + 1, holder), run.last + 1)
        run.end(holder)
    nodes = run_graph(unspool.load(run.finish().id)).nodes
    assert [(node.name, node.parent, node.count) for node in nodes] == [
        ("research", None, 2),
        ("plan", "step:research", 2),
        ("research", "step:research", 2),
        ("write", None, 1),
        ("plan", "step:write", 1),
        ("write", "step:write", 1),
    ]


def test_undeclared_branches_of_unequal_length_get_no_guessed_edge(store):
    run = RunFile(store)
    for at, wave in enumerate((["a"], ["b", "c"], ["b2", "d"], ["d"])):
        for span in [run.start("step", name, at * 2) for name in wave]:
            run.end(span, at * 2 + 1)
    edges = {(a[5:], b[5:]) for a, b in taken(unspool.load(run.finish().id))}
    assert edges == {("a", "b"), ("a", "c"), ("b2", "d")}
