"""`replay --agent MOD:OBJ`: give the recorded input to one agent, graph or function."""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from unspool.calls.outside import Active
from unspool.hooks.agents import Agents, agents_of
from unspool.hooks.recorded import Recorded
from unspool.model.errors import UnspoolError
from unspool.model.keys import Attr
from unspool.playback.ledger import Refused
from unspool.playback.tape import Tape
from unspool.recorder.current import current
from unspool.values.importing import find_object, split_reference
from unspool.values.masking.rules import check_rules, stated_rules

Wanted = Callable[[Recorded], bool]


def main(reference: str) -> None:
    player = Active.player
    assert player is not None
    try:
        sys.argv[:2] = [split_reference(reference)[0]]
        target = find_object(reference)
        tape = player.tape
        if (here := current()) is not None:  # The code that set a rule may be left out now.
            check_rules(tape.records.info, stated_rules(here.run.settings))
        agents, choices = _way_to_call(target, reference)
        calls = next(filter(None, (list(_outermost(tape, wanted)) for wanted in choices)), None)
        if not calls:
            raise UnspoolError(
                f"the run holds no recorded input for `{reference}`",
                hint='mark a plain function with @unspool.traced(kind="agent") and record again, '
                "or give the command that makes the calls, after `--`",
            )
    except UnspoolError as error:
        player.ledger.add(Refused(error.message, error.hint))
        sys.exit(2)
    # Building an agent may read its session. A model or tool call means that the import ran it.
    if all(tape.entries[number].kind == "read" for number in player.ledger.used):
        player.limit_to([agents.scope(recorded) for recorded in calls])
        for recorded in calls:
            if (result := _finished(agents.call(target, recorded))) is not None:
                print(result)


def _outermost(tape: Tape, wanted: Wanted) -> Iterator[Recorded]:
    for span in tape.records.spans.values():
        above = (Recorded(each, tape) for each in tape.ancestors(span.parent))
        if wanted(recorded := Recorded(span, tape)) and not any(map(wanted, above)):
            yield recorded


def _way_to_call(target: Any, reference: str) -> tuple[Agents, list[Wanted]]:
    """How to make a call of it, and which spans stand for one, best guess first."""
    name = getattr(target, "name", None) or getattr(target, "__name__", None)
    agents = agents_of(target)

    def any_call(recorded: Recorded) -> bool:
        if recorded.span.kind in ("model", "tool"):
            return False
        if agents is None:
            return recorded.has_input
        theirs = recorded.span.attrs.get(Attr.FRAMEWORK) in agents.frameworks
        return theirs and agents.is_call(recorded)

    def own_call(recorded: Recorded) -> bool:
        span = recorded.span
        if agents is None:
            return span.name == name and bool(span.input)
        node = str(span.attrs.get(Attr.NODE)).partition(":")[2]
        return any_call(recorded) and name in (span.name, node)

    if agents is None and not callable(target):
        raise UnspoolError(
            f"`{reference}` is no agent, graph or function that unspool can call",
            hint='name a function that calls it, and is marked with @unspool.traced(kind="agent")',
        )
    return agents or Agents(_call_function, ()), [own_call, any_call]


def _call_function(function: Any, recorded: Recorded) -> Any:
    input, signature = recorded.input, inspect.signature(function)
    by_name = isinstance(input, dict) and input.keys() <= signature.parameters.keys()
    return function(**input) if by_name else function(input)


def _finished(result: Any) -> Any:
    async def collected() -> list[Any]:
        return [item async for item in result]

    if inspect.isasyncgen(result):
        return asyncio.run(collected())
    if inspect.iscoroutine(result):
        return asyncio.run(result)
    return list(result) if inspect.isgenerator(result) else result
