"""The tools that a run shows and no replay can serve, so that their code runs again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from unspool.calls.forced_calls import is_forced
from unspool.launch.environment import texts
from unspool.model.keys import Attr
from unspool.model.runs import ModelCall, Run, Span
from unspool.playback.tape import Tape


def has_gateway_calls(run: Run) -> bool:
    return any(span.attrs.get(Attr.GATEWAY) for span in run.spans)


def untaped_tools(run: Run, tape: Tape) -> list[str]:
    """The names of those in Python that were only observed, or inferred from the messages."""
    steps = (span for span in run.spans if span.kind == "step" and span.numbered)
    turns = {span.id for span in steps if span.inferred}
    calls = (span for span in run.spans if span.kind == "tool" and span.parent not in turns)
    return list(dict.fromkeys(span.name for span in calls if _is_untaped(run, tape, span)))


def _is_untaped(run: Run, tape: Tape, tool: Span) -> bool:
    if any(each.attrs.get(Attr.TAPED) for each in (tool, *tool.children, *run.ancestors(tool))):
        return False
    delegates = any(below.kind in ("agent", "workflow", "step") for below in tool.walk())
    # A framework reports a call that it turned down, or set aside, as a tool span too.
    never_ran = Attr.FRAMEWORK in tool.attrs and tape.stated_status(tool.id) != "ok"
    is_listed = any(tool.attrs.get(name) for name in (Attr.HOSTED, Attr.RERUN, Attr.REENTERED))
    return not (delegates or never_ran or is_listed)


def tools_outside(run: Run) -> Iterator[str]:
    """Those of a program behind the gateway that may run: a name for each call of one."""
    return (name for _, name in _calls_outside(run))


def tools_that_ran(run: Run) -> Iterator[str]:
    """A call that was forced, and got no result, is only a way to get a structured answer."""
    answered = {span.name for span in run.spans if span.kind == "tool" and span.ended is not None}
    for call, name in _calls_outside(run):
        if name in answered or not is_forced(call.prompt.settings, name, len(call.prompt.tools)):
            yield name


def _calls_outside(run: Run) -> Iterator[tuple[ModelCall, str]]:
    recorded = {span.name for span in run.spans if _is_safe(span)}
    for span in run.spans:
        if (call := span.call) and span.attrs.get(Attr.GATEWAY) and call.reply.tool_calls:
            if any(above.attrs.get(Attr.TAPED) for above in run.ancestors(span)):
                continue  # The tool that started the program is served whole, or said to be live.
            beside = run.by_id[span.parent].children if span.parent else []
            if framework := span.attrs.get(Attr.FRAMEWORK):
                # A Node library may turn a call down or set it aside, and it then never runs.
                inferred = {each.name for each in beside if each.kind == "tool" and each.inferred}
                runs_all = framework in texts(span.attrs.get(Attr.TOOL_HOOKS))
                for name in (part.name or "tool" for part in call.reply.tool_calls):
                    if name in inferred or not (runs_all or name in recorded):
                        yield call, name
                continue
            safe = Counter(each.attrs.get(Attr.CALL_ID) for each in beside if _is_safe(each))
            for part in call.reply.tool_calls:
                safe[part.id] -= 1
                if safe[part.id] < 0:
                    yield call, part.name or "tool"


def _is_safe(span: Span) -> bool:
    only_delegates = span.kind == "handoff" or bool(span.attrs.get(Attr.REENTERED))
    return only_delegates or (span.kind == "tool" and not span.inferred)
