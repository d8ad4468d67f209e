"""Agno."""

from __future__ import annotations

from typing import Any

from unspool.adapter import (
    Agents,
    Attr,
    Call,
    Conversations,
    Held,
    Hooked,
    NoWait,
    Read,
    Recorded,
    Scope,
    Seeing,
    Seen,
    Store,
    Tool,
    Watch,
    Write,
    arguments,
    current,
    described,
    given,
    note_pause,
    stopped_early,
)
from unspool.adapter.storage import made_up

_OPTIONS = ("stream", "user_id", "session_id", "session_state", "dependencies", "metadata")
_DATABASES = ("agno.db.base:BaseDb", "agno.db.base:AsyncBaseDb")
_STATUSES = {"PAUSED": "paused", "CANCELLED": "cancelled"}
_CONTROL = {"RetryAgentRun": "ok", "StopAgentRun": "ok"}


def _run(c: Call, resumes: str | None = None) -> Seeing:
    """Agents, teams and workflows are run alike. They return their errors."""
    runner, pieces, here = c.self, [], current()
    was_cancelled = False
    members = [member.name for member in _listed(runner, "members")]
    tools = (
        getattr(t, "name", None) or getattr(t, "__name__", "") for t in _listed(runner, "tools")
    )
    instructions = getattr(runner, "instructions", None)
    if isinstance(instructions, list):
        instructions = "\n".join(instructions)
    attrs = described(instructions, filter(None, tools)) | {Attr.HANDOFFS: members}
    is_member = here is not None and here.attrs.get(Attr.REENTERED)
    if not is_member:
        attrs[Attr.GIVEN] = {
            name: value for name, value in arguments(c).items() if name in _OPTIONS
        }

    def each(event: Any) -> None:
        nonlocal was_cancelled
        kind = getattr(event, "event", "") if _sender(event) == runner.id else ""
        if kind.endswith("RunContent"):
            pieces.append(event.content)
        elif kind.endswith("Cancelled"):
            was_cancelled = True  # The last event still says "completed".
        elif kind.endswith("Paused") and not is_member:
            note_pause(seen.span, event.run_id)  # The program may answer before the stream ends.

    name, input = runner.name or type(runner).__name__, given(c, "input")
    session, has_turns = given(c, "session_id") or runner.session_id, hasattr(runner, "model")
    seen = Seen(
        name, input, attrs=attrs, resumes=resumes, group=session, each=each, turns=has_turns
    )
    end = yield seen
    if end.error is not None:
        return
    texts = [piece for piece in pieces if isinstance(piece, str)]
    end.output = "".join(texts) if texts else getattr(end.result, "content", None)
    status = getattr(getattr(end.result, "status", None), "value", None)
    last_event = getattr(end.result, "event", "")
    if was_cancelled:
        end.status = "cancelled"
    else:
        end.status = "paused" if last_event.endswith("Paused") else _STATUSES.get(str(status))
    if status == "PAUSED" and not is_member:
        note_pause(end.span, end.result.run_id)
    if status == "ERROR" or last_event.endswith("RunError"):
        end.error = RuntimeError(str(end.result.content))


def _sender(event: Any) -> str | None:
    """An agent's event also names the workflow around it, so the order counts."""
    ids = (getattr(event, name, None) for name in ("agent_id", "team_id", "workflow_id"))
    return next(filter(None, ids), None)


def _continue(c: Call) -> Seeing:
    return _run(c, given(c, "run_id") or c.run_response.run_id)


def _listed(runner: Any, name: str) -> list[Any]:
    """It may also be a function that gives them, which is not ours to call."""
    found = getattr(runner, name, None)
    return found if isinstance(found, list) else []


def _step(c: Call) -> Seen:
    return Seen(c.self.name or "step", c.step_input.input)


def _tool(c: Call) -> Seen:
    call, function = c.self, c.self.function
    module = getattr(function.entrypoint, "__module__", "")
    if module.startswith("agno.team.") and function.name.startswith(("delegate", "execute_task")):
        return Seen(function.name, call.arguments, call_id=call.call_id, reenter=True)
    state = getattr(function._run_context, "session_state", None)
    input, own = call.arguments or {}, function.entrypoint
    return Seen(function.name, input, call_id=call.call_id, context=state, function=own)


def _swap(c: Call, hooked: Hooked) -> Seeing:
    function = c.self.function
    c.self.function = hooked.copy_of(function, "entrypoint")
    yield None
    c.self.function = function


def _over_the_limit(c: Call) -> None:
    stopped_early(f"tool_call_limit was reached, so {c.function_call.function.name} did not run")


def _search(c: Call) -> Seeing:
    end = yield Seen(c.self.name or "knowledge", {"query": c.query})
    found = ({"name": each.name, "content": each.content} for each in end.result or ())
    end.retrieved(c.query, found)


def _session_id(c: Call) -> dict[str, Any]:
    return {"id": given(c, "session_id") or c.session.session_id}


def _saving_run(c: Call) -> None:
    """A copy of a run gets its id without a new context."""
    made_up("saved run id", c.run["run_id"] if isinstance(c.run, dict) else c.run.run_id)


_sessions = Conversations("session", _session_id)
HOOKS = [
    Scope(["agno.agent.agent:Agent.run,arun", "agno.team.team:Team.run,arun"], "agent", _run),
    Scope(
        [
            "agno.agent.agent:Agent.continue_run,acontinue_run",
            "agno.team.team:Team.continue_run?,acontinue_run?",
        ],
        "agent",
        _continue,
    ),
    Scope("agno.workflow.workflow:Workflow.continue_run?,acontinue_run?", "workflow", _continue),
    Scope("agno.workflow.workflow:Workflow.run,arun", "workflow", _run),
    Scope(
        "agno.workflow.step:Step.execute,aexecute,execute_stream,aexecute_stream",
        "step",
        _step,
        output=lambda result: getattr(result, "content", None),
    ),
    Held(Tool("agno.tools.function:FunctionCall.execute,aexecute", _tool, control=_CONTROL), _swap),
    Watch("agno.models.base:Model.create_tool_call_limit_error_result?", _over_the_limit),
    Tool("agno.knowledge.knowledge:Knowledge.search,asearch", _search, "retrieval"),
    Write("agno.knowledge.knowledge:Knowledge.insert,ainsert"),
    _sessions.read([f"{each}.get_session+" for each in _DATABASES]),
    _sessions.write(
        [f"{each}.upsert_session+" for each in _DATABASES],
        change=lambda c, _: c.session,
        gives=lambda c: c.session,
    ),
    Watch("agno.run.base:RunContext.__init__", lambda c: made_up("run id", c.run_id)),
    Write([f"{each}.upsert_run+" for each in _DATABASES], _saving_run),
    # Agno compares this count, also in a fork, where the tape may hold none.
    Write([f"{each}.update_approval_run_status?+" for each in _DATABASES], lambda _: 0),
    Store(list(_DATABASES)),
    Read("agno.models.base:Model._get_cached_model_response?", "model cache", lambda _: None),
    Write(
        "agno.models.base:Model._save_model_response_to_cache?,_save_streaming_responses_to_cache?"
    ),
    Write("agno.api.api:Api.post_in_background?,apost_in_background?"),
    NoWait("agno.models.base:Model._get_retry_delay?"),
]


def _call(runner: Any, recorded: Recorded) -> Any:
    result = runner.run(recorded.input, **recorded.given)
    if not recorded.given.get("stream"):
        return result.content
    contents = (getattr(event, "content", None) for event in result)
    return "".join(content for content in contents if isinstance(content, str))


AGENTS = Agents(_call, ("agno",), is_call=lambda recorded: Attr.GIVEN in recorded.span.attrs)
