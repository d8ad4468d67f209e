"""A graph as a Mermaid flowchart. In labels, all that Mermaid could obey is a character code."""

from __future__ import annotations

import re

from unspool.analysis.graphs import Graph
from unspool.views.graphs import looks

_BRACKETS = {"tool": ("([", "])"), "mcp": ("[(", ")]"), "guardrail": ("{{", "}}")}
_BRACKETS |= dict.fromkeys(("start", "end"), ("((", "))"))
_SPECIAL = re.compile(r"[!-+/:-@\[-^`{-~]|(?<![^\W_])[_-]|_(?![^\W_])")


def mermaid_text(graph: Graph) -> str:
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    lines, used = [], {}
    for action, node in looks.nested(graph):
        if action == "node":
            look = looks.look_of(graph, node)
            used[look] = looks.COLOURS[look]
            left, right = _BRACKETS.get(node.kind, ("(", ")"))
            label = "<br/>".join(map(_escaped, looks.node_label(node)))
            lines.append(f'{ids[node.id]}{left}"{label}"{right}:::{look}')
        else:
            lines.append("end" if action == "close" else f'subgraph in_{ids[node.id]}[" "]')
    for number, edge in enumerate(looks.drawn_edges(graph)):
        arrow = "-.->" if looks.is_dashed(graph, edge) else "==>" if edge.count else "-->"
        label = f'|"{text}"|' if (text := looks.edge_label(edge)) else ""
        lines.append(f"{ids[edge.source]} {arrow}{label} {ids[edge.target]}")
        if edge.failures:
            lines.append(f"linkStyle {number} stroke:{looks.FAILED}")
    for look, (fill, border, text) in used.items():
        lines.append(f"classDef {look} fill:{fill},stroke:{border},color:{text}")
    return "flowchart TD\n" + "".join(f"  {line}\n" for line in lines)


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"#{ord(found[0])};", text)
