"""What programs may rely on. `public_surface.txt` only ever gains lines."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest
import reference
from support import cli

import unspool
import unspool.adapter
import unspool.testing
from unspool.catalog.local.catalog import LocalCatalog
from unspool.server.app import create_app
from unspool.settings import NAMES

PINNED = Path(__file__).with_name("public_surface.txt")
BY_HAND = ["langchain.CallbackHandler", "openai_agents.TraceProcessor", "otel.SpanProcessor"]
MADE_BY_UNSPOOL = {f"adapter.{name}" for name in ("Call", "End", "Hooked", "Recorded", "Seeing")}
# Below these keys, the names are the recorded program's.
CONTENT = {"input", "output", "data", "meta", "attrs", "evidence", "arguments", "before", "after"}
CONTENT |= {"info"}


def python_names():
    things = {name: getattr(unspool, name) for name in unspool.__all__}
    for name in BY_HAND:
        module, _, kind = name.partition(".")
        things[name] = getattr(import_module(f"unspool.integrations.{module}"), kind)
    for module in (unspool.adapter, unspool.testing):
        prefix = module.__name__.removeprefix("unspool.")
        things |= {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    for name, thing in things.items():
        yield f"python {name}"
        if name in MADE_BY_UNSPOOL:
            continue
        for position, parameter in enumerate(reference.parameters(thing)):
            place = f" at {position}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
            yield f"python {name} {parameter.name}{place}"


def flags():
    for context in reference.commands():
        yield f"command {context.command_path}"
        for option in context.command.params:
            if isinstance(option, click.Option):
                choices = getattr(option.type, "choices", None) or [""]
                for flag in option.opts + option.secondary_opts:
                    yield from (
                        f"command {context.command_path} {flag} {c}".strip() for c in choices
                    )


def fields(value, path):
    if isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield f"{path}.{name}"
            if name not in CONTENT:
                yield from fields(item, f"{path}.{name}")


def json_fields(recorded, store):
    bad, good = recorded("agents_triage"), recorded("agents_basic")
    assert cli("import", bad.path).returncode == 0
    for words in [
        ["ls", "--json"],
        ["show", "--format", "json"],
        ["search", "order", "--json"],
        ["stats", "last", "--by", "model", "--json"],
        ["explain", "--json"],
        ["diff", good.path, bad.path, "--json"],
        ["replay", good.path, "--json"],
    ]:
        yield from fields(json.loads(cli(*words).stdout), f"json {words[0]} ")


def test_nothing_public_is_lost_or_added_unnoticed(recorded, store):
    routes = [f"route {route.path}" for route in create_app(LocalCatalog(store)).routes]
    settings = [f"setting {name}" for name in NAMES]
    found = {*python_names(), *flags(), *json_fields(recorded, store), *routes, *settings}
    pinned = set(PINNED.read_text().splitlines())
    assert sorted(pinned - found) == [], "programs rely on these"
    assert not found - pinned, f"add to {PINNED.name}:\n" + "\n".join(sorted(found - pinned))


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.page(), "run python scripts/reference.py"


@pytest.mark.parametrize("context", list(reference.commands()), ids=lambda c: c.command_path)
def test_every_help_has_an_example(context):
    assert context.info_name in context.get_help().partition("Example")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rep", ["replay"]), ("run --no-c", ["--no-content"]), ("show --format ti", ["timeline"])],
)
def test_bash_completes_commands_flags_and_choices(typed, offered):
    script = f"""
        eval "$(_UNSPOOL_COMPLETE=bash_source unspool)"
        COMP_WORDS=(unspool {typed}); COMP_CWORD={len(typed.split())}
        _unspool_completion unspool; echo "${{COMPREPLY[@]}}"
    """
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    printed = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert printed.decode().split() == offered
