"""Record any agent run without changing it, watch it live, see what went wrong, replay it offline.

Every name loads on first use, so a program that only records never imports the read side.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from unspool.analysis.load import load as load
    from unspool.catalog.api import runs as runs
    from unspool.catalog.api import search as search
    from unspool.catalog.api import stats as stats
    from unspool.catalog.artifacts import artifacts as artifacts
    from unspool.exchange.api import diff as diff
    from unspool.exchange.api import explain as explain
    from unspool.exchange.exporting import export as export
    from unspool.integrations.activate import init as init
    from unspool.integrations.activate import run as run
    from unspool.integrations.functions import tool as tool
    from unspool.launching.block import replay as replay
    from unspool.model.errors import ReplayMismatchError as ReplayMismatchError
    from unspool.model.errors import UnspoolError as UnspoolError
    from unspool.recorder.blocks import current_run as current_run
    from unspool.recorder.blocks import span as span
    from unspool.recorder.decorators import traced as traced
    from unspool.recorder.listeners import add_listener as add_listener
    from unspool.recorder.notes import artifact as artifact
    from unspool.recorder.notes import context as context
    from unspool.recorder.notes import note as note
    from unspool.recorder.notes import route as route
    from unspool.recorder.notes import snapshot as snapshot
    from unspool.recorder.notes import state as state
    from unspool.server.serving import live as live
    from unspool.server.serving import serve as serve
    from unspool.views.display import show as show
    from unspool.views.graphs import draw_graph as draw_graph

_HOMES = {
    "ReplayMismatchError": "model.errors",
    "UnspoolError": "model.errors",
    "add_listener": "recorder.listeners",
    "artifact": "recorder.notes",
    "artifacts": "catalog.artifacts",
    "context": "recorder.notes",
    "current_run": "recorder.blocks",
    "diff": "exchange.api",
    "draw_graph": "views.graphs",
    "explain": "exchange.api",
    "export": "exchange.exporting",
    "init": "integrations.activate",
    "live": "server.serving",
    "load": "analysis.load",
    "note": "recorder.notes",
    "replay": "launching.block",
    "route": "recorder.notes",
    "run": "integrations.activate",
    "runs": "catalog.api",
    "search": "catalog.api",
    "serve": "server.serving",
    "show": "views.display",
    "snapshot": "recorder.notes",
    "span": "recorder.blocks",
    "state": "recorder.notes",
    "stats": "catalog.api",
    "tool": "integrations.functions",
    "traced": "recorder.decorators",
}
__all__ = list(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'unspool' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"unspool.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
