"""How a command's model calls are seen, where Python's hooks do not see them.

A variable is pointed at the gateway only if the program is sure to end up at the same address.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from unspool.gateway.routes import VARIABLES
from unspool.model.commands import is_python

_NODE = {"node", "nodejs", "npx", "npm", "pnpm", "pnpx", "yarn", "tsx", "ts-node"}
_OTHER_RUNTIMES = {"bun": "Bun", "bunx": "Bun", "deno": "Deno"}
_PYTHONS_TOOLS = {"uv", "uvx", "poetry", "pipenv", "pipx", "pdm", "hatch", "conda"}
_RESTRICTED = re.compile(r"--(experimental-)?permission")


class Choice(NamedTuple):
    """`variables` are pointed at the gateway, and with `preloads` Node is watched from inside.

    With `is_forced` the user has asked for it. Without `is_needed`, the command may well start no
    Node at all. If it `is_node` itself, its variables are pointed only for what that starts.
    `lacks` says what will not be seen.
    """

    variables: frozenset[str] = frozenset()
    preloads: bool = True
    is_forced: bool = False
    is_needed: bool = True
    is_node: bool = False
    lacks: str = ""


def choice_for(argv: Sequence[str], env: Mapping[str, str], *, forced: bool) -> Choice | None:
    """None for a command that gets no gateway."""
    name = os.path.basename(argv[0]).lower()
    words = {name, *_interpreter_of(argv[0])}
    other = next((_OTHER_RUNTIMES[word] for word in words if word in _OTHER_RUNTIMES), "")
    if words & _NODE and any(map(_RESTRICTED.fullmatch, argv)):
        other = "Node's permission model"
    lacks = other and f"under {other}, agents and tools are inferred, and no tool is served"
    is_agent = name in ("claude", "codex")
    if forced:
        preloads = not (other or is_agent)
        is_node = preloads and bool(words & _NODE)
        return Choice(frozenset(VARIABLES), preloads, is_forced=True, is_node=is_node, lacks=lacks)
    if is_agent:
        return Choice(claudes_variables(env) if name == "claude" else frozenset(), preloads=False)
    if other:
        seen = "only calls to an address in a variable such as OPENAI_BASE_URL are seen"
        return Choice(_set_in(env), preloads=False, lacks=f"{lacks}; {seen}, without --gateway")
    if words & _NODE:
        return Choice(is_node=True)
    has_script = any(is_python(word) or word.endswith(".py") for word in (*words, *argv))
    return None if has_script or name in _PYTHONS_TOOLS else Choice(is_needed=False)


def claudes_variables(env: Mapping[str, str]) -> frozenset[str]:
    """Those that Claude Code is known to read for its endpoint."""
    own = (name for name in _set_in(env) if name.startswith("ANTHROPIC_"))
    return frozenset({"ANTHROPIC_BASE_URL", *own})


def _set_in(env: Mapping[str, str]) -> frozenset[str]:
    return frozenset(name for name in VARIABLES if env.get(name, "").strip())


def _interpreter_of(program: str) -> list[str]:
    """The words of its `#!` line."""
    with suppress(OSError), open(shutil.which(program) or program, "rb") as file:
        if (line := file.readline(200)).startswith(b"#!"):
            return [os.path.basename(word) for word in os.fsdecode(line[2:]).split()]
    return []
