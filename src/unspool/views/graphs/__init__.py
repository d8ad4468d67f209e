"""`unspool.draw_graph`: the graph of a run or a program as PNG, SVG, DOT or Mermaid."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from unspool.analysis.graphs import Graph, from_declaration, run_graph
from unspool.hooks import declared
from unspool.launch.record import unrecorded_python
from unspool.model.errors import RunNotFoundError, UnspoolError
from unspool.model.runs import RunSummary
from unspool.opening import open_run
from unspool.views.graphs.dot import dot_text
from unspool.views.graphs.mermaid import mermaid_text

__all__ = ["dot_text", "draw_graph", "graph_of", "mermaid_text", "picture_path", "save"]

_TEXTS = {".dot": dot_text, ".gv": dot_text, ".mmd": mermaid_text, ".mermaid": mermaid_text}
_PICTURES = (".png", ".svg")


def draw_graph(
    source: Any = "last",
    filename: str | os.PathLike[str] | None = None,
    *,
    dir: str | os.PathLike[str] | None = None,
) -> str:
    """Draw an agent, a LangGraph graph, `MOD:OBJ` or a run, and give the graph as Mermaid text.

    The suffix of `filename` is .png, .svg, .dot or .mmd; a name with none gets .png.
    """
    path = None if filename is None else picture_path(filename)
    graph = graph_of(source, dir=dir)
    if path:
        save(graph, path)
    return mermaid_text(graph)


def graph_of(source: Any, *, dir: str | os.PathLike[str] | None = None) -> Graph:
    if not isinstance(source, str | os.PathLike | RunSummary):
        return from_declaration(declared.declaration_of(source))
    if isinstance(source, str) and source.endswith(".py"):
        raise UnspoolError(f"{source} is a program", hint=f"name its agent, as in {source}:agent")
    if isinstance(source, str) and ":" in source and not os.path.isfile(source):
        try:  # A framework's trace id may hold a colon too.
            return run_graph(open_run(source, dir=dir))
        except RunNotFoundError:
            return from_declaration(declared.load_declaration(source, *unrecorded_python()))
    return run_graph(open_run(source, dir=dir))


def picture_path(filename: str | os.PathLike[str]) -> Path:
    path = Path(filename).expanduser()
    if not path.name or path.is_dir():
        raise UnspoolError(f"{path} is a folder", hint="name a file, such as graph.png")
    if not path.suffix:
        return path.with_name(f"{path.name}.png")
    if path.suffix.lower() not in (*_TEXTS, *_PICTURES):
        raise UnspoolError(
            f"cannot draw a `{path.suffix}` file", hint="use .png, .svg, .dot or .mmd"
        )
    return path


def save(graph: Graph, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in _TEXTS:
        data = _TEXTS[suffix](graph).encode()
    else:
        from unspool.views.graphs.pictures import picture

        data = picture(graph, suffix.lstrip("."))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
