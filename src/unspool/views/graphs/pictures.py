"""PNG and SVG, laid out by the Graphviz that pygraphviz bundles."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from unspool.analysis.graphs import Graph
from unspool.model.errors import MissingExtraError, UnspoolError
from unspool.views.graphs.dot import dot_text

MAX_NODES = 1000
MAX_EDGES = 3000
_FONT_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
)


def picture(graph: Graph, format: str) -> bytes:
    if len(graph.nodes) > MAX_NODES or len(graph.edges) > MAX_EDGES:
        raise UnspoolError(
            f"the graph has {len(graph.nodes):,} nodes and {len(graph.edges):,} edges;"
            f" a picture holds {MAX_NODES:,} and {MAX_EDGES:,}",
            hint="write it to a .dot or .mmd file",
        )
    try:
        import font_roboto
        import pygraphviz
    except ImportError:
        raise MissingExtraError(f"drawing a .{format} file", "graph") from None
    drawing = pygraphviz.AGraph(string=dot_text(graph))
    if format == "png":  # Twice the usual resolution, up to 12,000 pixels a side.
        drawing.graph_attr.update(dpi="144", size="83,83")
    with _fonts(font_roboto.__path__[0]), _quiet():
        data: bytes = drawing.draw(format=format, prog="dot")
    return data


@contextmanager
def _fonts(own_fonts: str) -> Iterator[None]:
    """Graphviz brings no font, and on a machine with none it silently draws boxes."""
    if "FONTCONFIG_FILE" in os.environ:
        yield
        return
    with TemporaryDirectory() as folder:
        os.environ["FONTCONFIG_FILE"] = _font_settings(Path(folder), own_fonts)
        try:
            yield
        finally:
            del os.environ["FONTCONFIG_FILE"]


@contextmanager
def _quiet() -> Iterator[None]:
    """The bundled Fontconfig complains, past Python, about the machine's newer settings."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _font_settings(folder: Path, own_fonts: str) -> str:
    """The machine's fonts stay in use for the scripts that Roboto lacks."""
    fonts = "".join(
        f"<dir>{escape(os.path.expanduser(d))}</dir>" for d in (own_fonts, *_FONT_FOLDERS)
    )
    alias = "<alias><family>Helvetica</family><prefer><family>Roboto</family></prefer></alias>"
    cache = '<cachedir prefix="xdg">fontconfig</cachedir>'
    path = folder / "fonts.conf"
    path.write_text(f"<fontconfig>{fonts}{cache}{alias}</fontconfig>", encoding="utf-8")
    return str(path)
