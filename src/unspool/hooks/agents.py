"""How a framework's agents are told from other objects, drawn, and called on their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from unspool.hooks.integration import loaded
from unspool.hooks.registry import libraries

if TYPE_CHECKING:
    from unspool.hooks.recorded import Recorded


class Agents(NamedTuple):
    """`call(agent, recorded)` repeats a recorded call, for `replay --agent`. It may be async."""

    call: Callable[[Any, Recorded], Any]
    # The `framework` of the spans that stand for such calls.
    frameworks: tuple[str, ...]
    # The names of the classes that `graph` can draw. It gives the data of a `graph` note.
    classes: tuple[str, ...] = ()
    graph: Callable[[Any], dict[str, Any]] | None = None
    # Targets that start an agent. They are disarmed while a module is imported for its graph.
    starts: tuple[str, ...] = ()
    is_call: Callable[[Recorded], bool] = lambda recorded: recorded.has_input
    # The id of the span that holds all of a call.
    scope: Callable[[Recorded], str] = lambda recorded: recorded.span.id

    def draws(self, value: Any) -> bool:
        return any(kind.__name__ in self.classes for kind in type(value).__mro__)


def agents_of(value: Any) -> Agents | None:
    """By the package that defines the object's class, or the nearest of its bases."""
    for kind in type(value).__mro__:
        for integration in libraries():
            if integration.agents and f"{kind.__module__}.".startswith(f"{integration.module}."):
                found: Agents = loaded(integration.agents)
                return found
    return None
