"""All that the core knows of a framework."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple


class Integration(NamedTuple):
    """`hooks` names a list of hooks as `MODULE:NAME`. It is loaded once the program has imported
    `module`, the package in which their targets lie.
    """

    name: str
    module: str
    hooks: str
    # The releases that are known to work. Others are recorded too, as far as the hooks find theirs.
    tested: str = ""
    # What `pip install` calls it, if not by its `name`.
    distribution: str = ""
    # A submodule that tells the framework from a program's own package of the same name.
    sign: str = ""
    # A pattern for the OpenTelemetry scopes whose spans would only repeat ours.
    otel_scopes: str = ""
    # Set in a replay, to keep the framework from uploading or downloading on its own.
    replay_variables: Mapping[str, str] = {}
    # Names the `Agents` that says how to draw and call the framework's agents, as `MODULE:NAME`.
    agents: str = ""

    @property
    def package(self) -> str:
        return self.distribution or self.name


def loaded(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)
