"""Find the tools that a replay could not serve, and that would therefore really run again."""

from __future__ import annotations

import shlex
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from math import inf
from typing import Any

from unspool.launch.commands import arguments_of
from unspool.launch.definitions import find_functions
from unspool.launch.gateway.outside_tools import tools_outside
from unspool.model.runs import Run, Span
from unspool.model.text import one_line
from unspool.playback.tape import Entry, Tape

_SHOWN = 5
_CHOOSING = ("tool_choice", "toolChoice", "function_call", "toolConfig", "functionCallingConfig")
_ANY_TOOL = ("required", "any", "ANY")


def named(span: Span) -> str:
    return f"{span.kind} {one_line(span.name)} (row {span.row})"


def unserved_tools(run: Run, tape: Tape) -> Iterator[tuple[str, str]]:
    """Each reason to refuse, with its remedy."""
    on_tape = {entry.record.id for entry in tape.entries if entry.record and entry.kind == "tool"}

    def is_covered(span: Span) -> bool:
        return any(above.id in on_tape for above in run.ancestors(span))

    if names := list(dict.fromkeys(tools_outside(run))):
        listed = one_line(", ".join(names))
        yield (
            f"its tools ({listed}) run outside Python, so they would really run again",
            "--live-tools lets them run",
        )
    turns = {span.id for span in run.spans if span.inferred and span.kind == "step"}
    inferred = [s for s in run.spans if s.inferred and s.kind == "tool" and s.parent not in turns]
    if names := list(dict.fromkeys(span.name for span in inferred if not is_covered(span))):
        yield (
            (
                f"its tools ({one_line(', '.join(names))}) were only inferred from the messages, "
                "so they would really run again"
            ),
            _remedy(run, names),
        )
    for span in run.spans:
        if span.kind != "tool" or span.id in on_tape or span.attrs.get("hosted"):
            continue
        delegates = any(below.kind in ("agent", "workflow", "step") for below in span.walk())
        # A framework reports a call that it turned down, or set aside, as a tool span too.
        never_ran = "framework" in span.attrs and tape.stated_status(span.id) != "ok"
        covered = is_covered(span) or any(child.id in on_tape for child in span.children)
        runs_again = span.attrs.get("rerun") or span.attrs.get("reentered")
        if not (delegates or never_ran or covered or runs_again):
            yield (
                f"{named(span)} was observed but not taped, so it would really run again",
                _remedy(run, [span.name]),
            )
    unseen = [(model, name) for model, name in _asked_in_vain(run) if not is_covered(model)]
    # A call that the request forces is a way to get a structured answer, unless it has a function.
    sent = {e.record.id: e for e in reversed(tape.entries) if e.attempt and e.record}
    forced = {name for model, name in unseen if _is_forced(tape, sent.get(model.id), model, name)}
    answers = forced - _functions_of(run, forced).keys()
    if unseen := [(model, name) for model, name in unseen if name not in answers]:
        model, names = unseen[0][0], list(dict.fromkeys(name for _, name in unseen))
        yield (
            (
                f"{named(model)} asked for the tool {one_line(names[0])}, and no call of that was "
                "recorded; if the program made one, it would really run again"
            ),
            _remedy(run, names),
        )


def _asked_in_vain(run: Run) -> Iterator[tuple[Span, str]]:
    """A model's calls of tools that are not known to be marked, and that no span followed."""
    tools = [span for span in run.spans if span.kind in ("tool", "handoff", "retrieval")]
    known = {span.name for span in tools} | {
        node.get("name")
        for note in run.all_notes("graph")
        for node in note.data.get("nodes") or ()
        if isinstance(node, dict) and node.get("kind") == "tool"
    }
    models = sorted((span for span in run.spans if span.call), key=lambda span: span.started)
    calls = [(model, call) for model in models for call in model.call.reply.tool_calls]  # type: ignore[union-attr]
    # A tool of another name may serve a call, as a dispatcher does.
    asked = {call.name for _, call in calls}
    others = sorted(span.started for span in tools if span.name not in asked)
    starts, taken = [*(model.started for model in models), inf], 0
    for model, call in calls:
        if call.name in known or _is_frameworks_to_run(run, model):
            continue
        following = max(taken, bisect_left(others, model.started))
        asks_again = starts[bisect_right(starts, model.ended or model.started)]
        if following < len(others) and others[following] < asks_again:
            taken = following + 1
        else:
            yield model, call.name or "tool"


def _is_frameworks_to_run(run: Run, model: Span) -> bool:
    """A hooked agent has a span for each tool that it runs. Others are its answer, or refused."""
    agents = (span for span in run.ancestors(model) if span.kind == "agent" and not span.inferred)
    return any(agent.attrs.get("framework") not in (None, "otel") for agent in agents)


def _is_forced(tape: Tape, entry: Entry | None, model: Span, name: str) -> bool:
    choices = list(_choices(tape.request(entry))) if entry else []
    is_the_only_tool = model.call is not None and len(model.call.prompt.tools) == 1
    return name in choices or (is_the_only_tool and any(word in choices for word in _ANY_TOOL))


def _choices(body: Any, chosen: bool = False) -> Iterator[Any]:
    """The words with which a request limits the model's choice of a tool."""
    if isinstance(body, dict):
        for key, value in body.items():
            if key in _CHOOSING or (chosen and key != "tools"):
                yield key
                yield from _choices(value, True)
    elif chosen:
        yield from body if isinstance(body, list) and len(body) == 1 else [body]


def _functions_of(run: Run, names: set[str]) -> dict[str, str]:
    command = run.info.get("command")
    first = _as_typed(command)[0] if isinstance(command, list) else ""
    return find_functions(run.info.get("cwd"), names, first if first.endswith(".py") else None)


def _remedy(run: Run, names: list[str]) -> str:
    found = _functions_of(run, set(names))
    command = run.info.get("command")
    otherwise = "--live-tools lets tools run"
    if len(found) < len(names) or len(names) > _SHOWN or not isinstance(command, list):
        what = "its function" if len(names) == 1 else "their functions"
        return f"mark {what} with @unspool.tool and record again; {otherwise}"
    marked = [*(run.info.get("tools") or ()), *(found[name] for name in names)]
    flags = [word for reference in marked for word in ("--tool", str(reference))]
    again = shlex.join(["unspool", "run", *flags, *_as_typed(command)])
    return f"record it with `{again}`, or mark them with @unspool.tool; {otherwise}"


def _as_typed(command: list[Any]) -> list[str]:
    words = [str(word) for word in command]
    is_script = len(words) > 1 and words[1].endswith(".py") and arguments_of(words) == words[2:]
    return words[1:] if is_script else ["--", *words]
