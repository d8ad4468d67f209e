"""The declared graph of a framework's agent, given as an object or as `MOD:OBJ`."""

from __future__ import annotations

import json
import os
import subprocess
from tempfile import TemporaryDirectory
from typing import Any

from unspool.hooks.agents import agents_of
from unspool.model.errors import UnspoolError
from unspool.values.importing import split_reference

LOAD_TIMEOUT_S = 180


def is_drawable(value: Any) -> bool:
    return bool((agents := agents_of(value)) and agents.draws(value))


def declaration_of(value: Any) -> dict[str, Any]:
    """The data of a `graph` note."""
    agents = agents_of(value)
    if agents is None or agents.graph is None or not agents.draws(value):
        raise UnspoolError(
            f"cannot draw an object of type {type(value).__name__}",
            hint="give an Agents SDK agent, a LangGraph graph, a Pydantic AI agent or a run",
        )
    return agents.graph(value)


def load_declaration(reference: str, python: str, env: dict[str, str]) -> dict[str, Any]:
    """Import the module in another process, where it can start no agent and reach no host."""
    split_reference(reference)
    with TemporaryDirectory() as folder:
        answer = os.path.join(folder, "answer.json")
        command = [python, "-m", "unspool.child.dry_import", reference, answer]
        try:
            ended = subprocess.run(
                command,
                env=env | {"UNSPOOL_DISABLE": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=LOAD_TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise UnspoolError(
                f"importing `{reference}` took more than {LOAD_TIMEOUT_S}s",
                hint='move its work under `if __name__ == "__main__":`',
            ) from None
        if not os.path.exists(answer):
            raise UnspoolError(
                f"importing `{reference}` ended Python with status {ended.returncode}"
            )
        with open(answer, encoding="utf-8") as file:
            found = json.load(file)
    if "error" in found:
        raise UnspoolError(found["error"], hint=found["hint"])
    data: dict[str, Any] = found["graph"]
    return data
