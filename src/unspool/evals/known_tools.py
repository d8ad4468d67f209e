"""The tools that a suite's runs know of. An expectation that names another could never fail."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from unspool.analysis.actions import call_ids_in
from unspool.analysis.facts import names
from unspool.analysis.load import Follower
from unspool.evals.expectations import Expected, WantedCall
from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr
from unspool.model.runs import Run
from unspool.model.text import one_line
from unspool.providers.loose import obj, objects
from unspool.values.free_text import FreeText

_LISTED = 12


class KnownTools:
    """`others` gives more runs, which are read only if a name is in none of the first."""

    def __init__(self, others: Callable[[], Iterable[Run]]) -> None:
        self._others = others

    @cached_property
    def _elsewhere(self) -> tuple[dict[str, Any], set[str]]:
        return _tools_of(self._others())

    def check(self, expected: Expected, *runs: Run) -> None:
        """Raises `UnspoolError`."""
        if not (wanted := (*expected.tools, *expected.no_tools)):
            return
        offered, called = _tools_of(runs)
        if any(call.tool.lower() not in offered.keys() | called for call in wanted):
            offered, called = self._elsewhere[0] | offered, self._elsewhere[1] | called
        for call in wanted:
            _check_name(call, offered, called)
            _check_arguments(call, obj(offered.get(call.tool.lower())))


def runs_at(paths: Iterable[Path]) -> Iterator[Run]:
    for path in paths:
        with suppress(OSError, UnspoolError):  # Its own case reports that.
            yield Follower(path, {}).refresh()


def free_text_of(run: Run, named: tuple[str, ...]) -> FreeText:
    """With what the run's schemas and models say."""
    fields = [
        (f"{tool}.{name}", form)
        for tool, schema in _tools_of([run])[0].items()
        for name, form in _fields_in(obj(schema))
    ]
    choices = {name: None for name, form in fields if "enum" in form}
    defaults = [(name, json.dumps(form["default"])) for name, form in fields if "default" in form]
    return FreeText(named, tuple(choices), call_ids_in(run), tuple(defaults))


def _fields_in(schema: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name of each argument at any depth, with each schema that describes it."""
    defined = obj(schema.get("$defs"))
    for owner in (schema, *map(obj, defined.values())):
        for name, field in obj(owner.get("properties")).items():
            forms = [obj(field), obj(obj(field).get("items")), *objects(obj(field).get("anyOf"))]
            forms += [obj(defined.get(str(f.get("$ref")).rpartition("/")[2])) for f in forms]
            yield from ((name, form) for form in forms)
            yield from _fields_in(obj(field))


def _tools_of(runs: Iterable[Run]) -> tuple[dict[str, Any], set[str]]:
    """The schemas of those that were offered, and the others that were used, in lower case."""
    offered: dict[str, Any] = {}
    called: set[str] = set()
    for span in (span for run in runs for span in run.spans):
        if span.call:
            offered |= {tool.name.lower(): tool.parameters for tool in span.call.prompt.tools}
        elif span.kind in ("tool", "retrieval", "handoff"):
            called.add(span.name.lower())
        called.update(map(str.lower, names(span.attrs.get(Attr.TOOLS))))
    return offered, called


def _check_name(call: WantedCall, offered: dict[str, Any], called: set[str]) -> None:
    name, known = call.tool.lower(), sorted(offered.keys() | called)
    if name in known:
        return
    near = get_close_matches(name, known, 1, 0.8) or [k for k in known if name in k or k in name]
    # A program that offers its model no tools may have more than its runs have called.
    if offered or near:
        listed = f"the tools are {one_line(', '.join(known[:_LISTED]), 300)}"
        raise UnspoolError(
            f"no run of the suite has a tool `{one_line(call.tool)}`",
            hint=f"did you mean `{one_line(near[0])}`?"
            if near
            else f"{listed}{', …' * (len(known) > _LISTED)}; for another, keep a run that has it",
        )


def _check_arguments(call: WantedCall, schema: dict[str, Any]) -> None:
    fields = obj(schema.get("properties"))
    is_flat = not any("$ref" in obj(f) or "properties" in obj(f) for f in fields.values())
    if fields and is_flat and (unknown := call.arguments.keys() - fields.keys()):
        raise UnspoolError(
            f"the tool {one_line(call.tool)} has no argument `{one_line(min(unknown))}`",
            hint=f"it has {one_line(', '.join(fields), 300)}",
        )
