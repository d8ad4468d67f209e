"""A graph in Graphviz's DOT language. Recorded names appear only inside quoted labels."""

from __future__ import annotations

from unspool.analysis.graphs import Edge, Graph, Node
from unspool.model.text import one_line
from unspool.views.graphs import looks

_FONT = 'fontname="Helvetica,Arial,sans-serif"'
_SHAPES = {"tool": "ellipse", "mcp": "cylinder", "guardrail": "hexagon", "retrieval": "folder"}
_SHAPES |= {"start": "circle", "end": "doublecircle"}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\ufffe": "?", "\uffff": "?"})


def dot_text(graph: Graph) -> str:
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    title = one_line(graph.name) + (f" (run {one_line(graph.run)[:8]})" if graph.run else "")
    lines = [
        "digraph {",
        f"  graph [label={_quoted(title)}, labelloc=t, {_FONT}, pad=0.3, nodesep=0.4];",
        f'  node [{_FONT}, fontsize=11, margin="0.16,0.08"];',
        f"  edge [{_FONT}, fontsize=10, arrowsize=0.7];",
    ]
    for action, node in looks.nested(graph):
        if action == "open":
            lines.append(f"  subgraph cluster_{ids[node.id]} {{")
            lines.append(f'  graph [label="", style=rounded, color="{looks.FAINT}"];')
        else:
            lines.append(
                "  }" if action == "close" else f"  {ids[node.id]} [{_node(graph, node)}];"
            )
    lines += [
        f"  {ids[e.source]} -> {ids[e.target]} [{_edge(graph, e)}];"
        for e in looks.drawn_edges(graph)
    ]
    return "\n".join([*lines, "}", ""])


def _node(graph: Graph, node: Node) -> str:
    colours = looks.COLOURS[looks.look_of(graph, node)]
    shape = _SHAPES.get(node.kind, "box")
    size = ", margin=0, width=0.5, fontsize=10" if node.kind in ("start", "end") else ""
    return (
        f"label={_quoted(*looks.node_label(node))}, shape={shape}{size},"
        f' style="{"rounded,filled" if shape == "box" else "filled"}", fillcolor="{colours.fill}",'
        f' color="{colours.border}", fontcolor="{colours.text}"'
    )


def _edge(graph: Graph, edge: Edge) -> str:
    colour, label = looks.edge_colour(graph, edge), looks.edge_label(edge)
    attributes = [f'color="{colour}"']
    attributes += [f'label=" {label} "', f'fontcolor="{colour}"'] if label else []
    attributes += ["style=dashed"] if looks.is_dashed(graph, edge) else []
    attributes += ["penwidth=1.8"] if edge.count else []
    return ", ".join(attributes)


def _quoted(*rows: str) -> str:
    return '"' + "\\n".join(row.translate(_ESCAPES) for row in rows) + '"'
