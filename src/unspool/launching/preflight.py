"""Before anything runs: refuse what cannot be replayed safely, and say what will happen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from unspool.integrations.versions import unsupported
from unspool.model.errors import UnspoolError
from unspool.model.runs import Run, Span
from unspool.model.text import one_line
from unspool.playback.answers import reply_from
from unspool.playback.guard import is_allowed, remedy
from unspool.playback.plan import Plan
from unspool.playback.tape import Tape

_RECORD_AGAIN = "record the program itself with `unspool run`"


def check(run: Run, tape: Tape, plan: Plan) -> None:
    if refusal := next(_refusals(run, tape, plan), None):
        raise UnspoolError(f"run {run.short_id} cannot be replayed: {refusal[0]}", hint=refusal[1])


def _refusals(run: Run, tape: Tape, plan: Plan) -> Iterator[tuple[str, str]]:
    if run.info.get("imported") or run.info.get("open_ended"):
        yield "it was imported from another tool, and holds no exact requests", _RECORD_AGAIN
    if run.info.get("content") is False:
        yield "it was recorded with no content", "record it again without --no-content"
    if private := next((span for span in run.spans if span.attrs.get("private")), None):
        yield (
            f"the content of {_named(private)} was not recorded",
            "record it again without trace_include_sensitive_data=False",
        )
    if run.status == "running":
        yield "it is still running", "wait for it to end"
    versions = run.info.get("versions")
    for phrase in unsupported(versions if isinstance(versions, dict) else {}):
        yield phrase, "record it again with a supported release"
    damaged = [problem for problem in run.problems if "damaged" in problem]
    if damaged and not tape.interrupted:
        yield damaged[0], "record it again, or use an undamaged copy"
    for entry in tape.entries:
        if entry.kind != "output" and not entry.nested and tape.is_cut(entry):
            yield (
                (
                    f"a value of {one_line(entry.record.name if entry.record else entry.name)} "
                    "was over a limit, and was cut"
                ),
                "make that value smaller, and record again",
            )
    if not plan.live_tools:
        yield from _unserved_tools(run, tape)


def _unserved_tools(run: Run, tape: Tape) -> Iterator[tuple[str, str]]:
    if names := list(dict.fromkeys(span.name for span in run.spans if span.inferred)):
        module = run.name.removesuffix(".py") if run.name.endswith(".py") else "MODULE"
        flags = " ".join(f"--tool {module}:{one_line(name)}" for name in names[:5])
        yield (
            (
                f"its tools ({one_line(', '.join(names))}) were only inferred from the messages, "
                "so they would really run again"
            ),
            (
                f"record it with `unspool run {flags}` or mark them with @unspool.tool; "
                "--live-tools lets them run"
            ),
        )
    on_tape = {entry.record.id for entry in tape.entries if entry.record and entry.kind == "tool"}
    for span in run.spans:
        if span.kind != "tool" or span.id in on_tape or span.attrs.get("hosted"):
            continue
        delegates = any(below.kind in ("agent", "workflow", "step") for below in span.walk())
        # A framework reports a call that it turned down, or set aside, as a tool span too.
        never_ran = "framework" in span.attrs and tape.stated_status(span.id) != "ok"
        covered = any(other.id in on_tape for other in (*run.ancestors(span), *span.children))
        if not (delegates or never_ran or covered or span.attrs.get("rerun")):
            yield (
                f"{_named(span)} was observed but not taped, so it would really run again",
                "mark its function with @unspool.tool and record again; --live-tools lets it run",
            )


def _named(span: Span) -> str:
    return f"{span.kind} {one_line(span.name)} (row {span.row})"


def answers_for(run: Run, tape: Tape, given: Mapping[Any, str]) -> dict[str, str]:
    """`--set`, by span id."""
    answers, served = (
        {},
        {e.record.id for e in tape.entries if e.record and e.kind in ("model", "tool")},
    )
    for reference, value in given.items():
        span = run.span(reference)
        if span.id not in served:
            raise UnspoolError(
                f"{_named(span)} has no answer on the tape to replace",
                hint="choose a tool, a retriever or a model call that went over HTTP",
            )
        if span.kind == "model":
            try:
                reply_from(value)
            except (TypeError, KeyError, AttributeError):
                hint = 'write {"tool_calls": [{"name": "search", "arguments": {"q": "x"}}]}'
                raise UnspoolError("a tool call in `--set` has no name", hint=hint) from None
        answers[span.id] = value
    return answers


def start_for(run: Run, reference: str | int) -> str:
    span = run.span(reference)
    # The provider's own tools, and inferred ones, are not spans of the file.
    while span.inferred or span.attrs.get("hosted"):
        later = (s for s in run.spans if s.kind == "model" and s.started >= span.started)
        found = run.by_id[span.parent] if span.parent and not span.inferred else next(later, None)
        if found is None:
            raise UnspoolError(f"nothing was recorded after {_named(span)}")
        span = found
    return span.id


def announcements(run: Run, plan: Plan) -> Iterator[str]:
    if plan.start:
        yield f"from {_named(run.by_id[plan.start])} on, models and tools run live"
    for id in plan.answers:
        yield f"{_named(run.by_id[id])} gets your answer; the first call that differs runs live"
    if plan.live_on_mismatch:
        yield "any call that differs from the recording runs live"
        if not plan.live_tools and run.totals.tool_calls:
            yield "a tool with the same arguments is served; to try its new code, add --live-tools"
    if plan.live_tools:
        yield "tools run live"
    if run.status == "interrupted":
        yield "the recording was interrupted, so this goes only as far as it got"
    if "[REDACTED:" in str(run.info.get("command")):
        yield "warning: the recorded command holds a mask in place of an argument"
    connections = run.info.get("connections")
    for seen in connections if isinstance(connections, list) else ():
        name = one_line(seen.get("host")) if isinstance(seen, dict) else ""
        host, _, port = name.rpartition(":") if ":" in name else (name, "", "")
        if name and not is_allowed(plan.allowed_hosts, host, port):
            where = f" at {one_line(seen['where'])}" if seen.get("where") else ""
            function = seen.get("function") and one_line(seen["function"])
            yield (
                f"warning: the recording connected to {name}{where}, outside any tool, "
                f"and that will be blocked; {remedy(name, function)}"
            )
