"""The declared graph of a LangGraph program, read from its builder without running any of it."""

from __future__ import annotations

import inspect
from contextlib import suppress
from typing import Any

START, END = "__start__", "__end__"
MAX_TABLE_ENTRIES = 200
AGENT_FACTORIES = ("langchain.agents.factory", "langgraph.prebuilt.chat_agent_executor")


def node_id(path: tuple[str, ...]) -> str:
    """`path` names the enclosing subgraph nodes, then the node."""
    kind = {START: "start", END: "end"}.get(path[-1], "step")
    return f"{kind}:{'/'.join(path)}"


def declared_graph(graph: Any) -> dict[str, Any]:
    """The data of a `graph` note, for a `StateGraph`, a compiled graph or an entrypoint."""
    if hasattr(graph, "compile"):
        graph = graph.compile()
    nodes: dict[str, dict[str, Any]] = {}
    edges: list[dict[str, Any]] = []
    waiting: list[tuple[Any, tuple[str, ...], tuple[Any, ...]]] = [(graph, (), ())]
    for part, path, enclosing in waiting:
        parent = node_id(path) if path else None
        links = _links(part)
        for name in (START, *(name for name in part.nodes if name != START), END):
            identity = node_id((*path, name))
            kind = identity.partition(":")[0]
            label = name if kind == "step" else kind
            nodes[identity] = {"id": identity, "name": label, "kind": kind, "parent": parent}
            for tool in _tools_of(part, name):
                target = f"tool:{tool}"
                nodes.setdefault(
                    target, {"id": target, "name": tool, "kind": "tool", "parent": parent}
                )
                edges.append(_edge(identity, target, "tool", conditional=False))
        for (source, target), conditional in links.items():
            edges.append(
                _edge(node_id((*path, source)), node_id((*path, target)), "next", conditional)
            )
        for name, subgraph in part.get_subgraphs():
            if hasattr(subgraph, "channels") and subgraph not in (part, *enclosing):
                waiting.append((subgraph, (*path, name), (part, *enclosing)))
    return {"name": graph.get_name(), "nodes": list(nodes.values()), "edges": edges}


def is_node_of(graph: Any, name: str, subgraph: Any) -> bool:
    """Whether the node is that subgraph itself, and not a function which calls it."""
    return getattr(graph.nodes.get(name), "bound", None) is subgraph


def branch_choices(graph: Any, branch: Any) -> list[str]:
    """Where a conditional edge can lead. Without a path map, the nodes that its code names."""
    if branch.ends:
        return list(dict.fromkeys(branch.ends.values()))
    return _nodes_named_in(graph, branch.path) or _nodes_without_a_way_in(graph)


def command_choices(graph: Any, name: str) -> list[str]:
    """Where a node can jump to with `Command(goto=...)`."""
    spec = _specs(graph).get(name)
    if spec is None:
        return []
    if spec.ends:
        return list(spec.ends)
    code = getattr(_function_of(spec.runnable), "__code__", None)
    return _nodes_named_in(graph, spec.runnable) if code and "Command" in code.co_names else []


def agent_tools(graph: Any) -> list[str] | None:
    """The tool names of a graph that one of the agent factories made, else None."""
    specs = _specs(graph)
    spec = specs.get("model") or specs.get("agent")
    function = getattr(spec.runnable, "func", None) if spec else None
    made_by_factory = getattr(function, "__module__", None) in AGENT_FACTORIES
    return _tools_of(graph, "tools") if made_by_factory else None


def _edge(source: str, target: str, kind: str, conditional: bool) -> dict[str, Any]:
    return {"source": source, "target": target, "kind": kind, "conditional": conditional}


def _specs(graph: Any) -> dict[str, Any]:
    return getattr(getattr(graph, "builder", None), "nodes", {})


def _tools_of(graph: Any, name: str) -> list[str]:
    spec = _specs(graph).get(name)
    return list(getattr(spec.runnable, "tools_by_name", ())) if spec else []


def _fixed_links(builder: Any) -> list[tuple[str, str]]:
    joins = ((source, target) for sources, target in builder.waiting_edges for source in sources)
    return sorted({*builder.edges, *joins})


def _links(graph: Any) -> dict[tuple[str, str], bool]:
    """Each edge, and whether it is conditional."""
    if not _specs(graph):
        return {link: False for name in graph.nodes for link in ((START, name), (name, END))}
    links = dict.fromkeys(_fixed_links(graph.builder), False)
    for source, branches in graph.builder.branches.items():
        for branch in branches.values():
            for target in branch_choices(graph, branch):
                links.setdefault((source, target), True)
    for source in _specs(graph):
        for target in command_choices(graph, source):
            links.setdefault((source, target), True)
    sources = {source for source, _ in links}
    links.update({(name, END): False for name in _specs(graph) if name not in sources})
    return {link: flag for link, flag in links.items() if link[1] == END or link[1] in graph.nodes}


def _function_of(runnable: Any) -> Any:
    function = getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    return inspect.unwrap(function) if function else None


def _nodes_named_in(graph: Any, runnable: Any) -> list[str]:
    """In its own text, or in the constants and tables that it uses."""
    named: set[Any] = set()
    waiting = [getattr(function := _function_of(runnable), "__code__", None)]
    with suppress(TypeError, ValueError):  # No plain function, or a variable that is not bound.
        used = inspect.getclosurevars(function)
        for value in (*used.globals.values(), *used.nonlocals.values()):
            small_table = type(value) is dict and len(value) <= MAX_TABLE_ENTRIES
            waiting.extend(list(value.values()) if small_table else [value])
    for item in waiting:
        if inspect.iscode(item):
            waiting.extend(item.co_consts)
        elif isinstance(item, tuple | frozenset):
            waiting.extend(item)
        elif isinstance(item, str):
            named.add(item)
    return [name for name in (*_specs(graph), END) if name in named]


def _nodes_without_a_way_in(graph: Any) -> list[str]:
    if not _specs(graph):
        return []
    reached = {target for _, target in _fixed_links(graph.builder)}
    for branches in graph.builder.branches.values():
        reached.update(end for branch in branches.values() for end in (branch.ends or {}).values())
    reached.update(end for spec in _specs(graph).values() for end in spec.ends or ())
    return [name for name in _specs(graph) if name not in reached]
