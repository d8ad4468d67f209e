"""The course of a run: its agents, context, hops, routes, tool calls and pauses."""

from __future__ import annotations

from typing import Any

from unspool.analysis.commands import is_handled, name_of
from unspool.analysis.explain.result import Agent, Context, Hop, Pause, Route, ToolCall
from unspool.analysis.facts import Facts, names, number, quote, records, reply_of
from unspool.analysis.tool_results import gist
from unspool.model.keys import Attr
from unspool.model.runs import Span
from unspool.model.text import one_line

_MOST_EVENTS_IN_A_SUMMARY = 4


def agents(facts: Facts) -> list[Agent]:
    found: dict[str | None, Agent] = {}
    for span in facts.run.spans:
        if span.kind == "agent":
            agent = found.setdefault(span.name, Agent(span.name, span.id))
            agent.tools += names(span.attrs.get(Attr.TOOLS))
            agent.handoffs += names(span.attrs.get(Attr.HANDOFFS))
        elif span.call and span.call.counted:
            agent = found.setdefault(span.agent, Agent(span.agent, span.id))
            agent.models.append(span.call.model or span.name)
            agent.tools += facts.offered(span)
    for agent in found.values():
        for listed in (agent.models, agent.tools, agent.handoffs):
            listed[:] = dict.fromkeys(listed)
    return list(found.values())


def context(facts: Facts) -> list[Context]:
    found = []
    for note in facts.notes("context"):
        span = facts.span(note.span)
        items = [
            {**item, "content": quote(item["content"])} if item.get("content") else dict(item)
            for item in records(note.data.get("items"))
        ]
        found.append(
            Context(note.span, span.agent if span else None, note.data.get("query"), items)
        )
    return found


def hops(facts: Facts) -> list[Hop]:
    """The steps of a run. Where it has none, each model call is a hop."""
    return [
        Hop(span.hop or count, span.id, span.name, span.agent, span.status, _summary(facts, span))
        for count, span in enumerate(facts.spans("step") or facts.models, 1)
    ]


def _summary(facts: Facts, hop: Span) -> str:
    events: list[str] = []
    stack = [hop]
    while stack:
        span = stack.pop()
        if event := _event(facts, span, hop):
            events.append(event)
        # What a nested step or agent did is in its own hops.
        if span is hop or span.kind not in ("step", "agent", "tool"):
            stack.extend(reversed(span.children))
    for note in hop.notes:
        if note.kind == "route" and not hop.totals.handoffs:
            events.append(f"routed to {', '.join(names(note.data.get('to'))) or 'the end'}")
        elif note.kind == "pause":
            events.append("paused")
    if len(events) > _MOST_EVENTS_IN_A_SUMMARY:
        events[_MOST_EVENTS_IN_A_SUMMARY:] = [f"{len(events) - _MOST_EVENTS_IN_A_SUMMARY} more"]
    if stated := hop.attrs.get(Attr.SUMMARY):
        events.insert(0, one_line(stated, 120))
    if not events and hop.output is not None:
        events.append(f"returned {one_line(hop.output)}")
    return quote("; ".join(events) or hop.status)


def _event(facts: Facts, span: Span, hop: Span) -> str | None:
    name = one_line(name_of(span), 60)
    if span.kind == "tool":
        error = facts.tool_error(span)
        if error:
            failed = "failed" if span.guessed_error is None else "seems to have failed"
            return f"{name} {failed}: {one_line(gist(error))}"
        return f"called {name}" if facts.succeeded(span) else f"{name} is {span.status}"
    if span.status == "failed" and facts.origin(span) is span and not is_handled(span):
        return f"{'' if span is hop else name + ' '}failed: {one_line(str(span.error or ''))}"
    if span.kind == "handoff":
        return f"handed off to {span.attrs.get(Attr.TO) or name}"
    if span.kind == "retrieval":
        return f"searched {name}"
    if span.call and span.call.counted:
        reply = reply_of(span)
        ran_here = any(child.kind in ("tool", "handoff") for child in hop.children)
        if reply.tool_calls and not ran_here:
            return f"asked for {', '.join(part.name or '?' for part in reply.tool_calls)}"
        return f'said "{one_line(reply.text)}"' if reply.text else None
    return f"ran {name}" if span is not hop and span.kind in ("step", "agent", "command") else None


def routes(facts: Facts) -> list[Route]:
    found: list[tuple[float, Route]] = []
    for note in facts.notes("route"):
        data, span = note.data, facts.span(note.span)
        route = Route(
            span=note.span,
            source=data.get("source") or (span.name if span else None),
            next=data.get("to"),
            intent=data.get("intent"),
            confidence=number(data.get("confidence")),
            mode=data.get("mode"),
            candidates=records(data.get("candidates")),
        )
        found.append((note.time, route))
    noted = {(route.span, name) for _, route in found for name in names(route.next)}
    for span in facts.spans("handoff"):
        source, target = (
            span.attrs.get(Attr.FROM) or span.agent,
            span.attrs.get(Attr.TO) or span.name,
        )
        if noted.isdisjoint((id, str(target)) for id in (span.id, span.parent)):
            lane = facts.span(facts.lanes[span.id])
            options = records(lane.attrs.get(Attr.HANDOFFS)) if lane else []
            route = Route(span.id, source, target, mode="handoff", candidates=options)
            found.append((span.started, route))
    return [route for _, route in sorted(found, key=lambda item: item[0])]


def tool_calls(facts: Facts) -> list[ToolCall]:
    found = []
    for span in facts.spans("tool"):
        error, output = facts.tool_error(span), span.output
        result = None if output is None else quote(output)
        retries = (quote(n.data.get("error") or "") for n in span.notes if n.kind == "retry")
        found.append(
            ToolCall(
                span.id,
                span.name,
                span.agent,
                span.status,
                span.input,
                result,
                error and quote(gist(error)),
                next(retries, None),
                span.guessed_error is not None,
            )
        )
    return found


def pauses(facts: Facts) -> list[Pause]:
    found: list[Pause] = []
    waiting: dict[tuple[str, str], Pause] = {}
    notes = [note for kind in ("pause", "resume", "approval") for note in facts.notes(kind)]
    for note in sorted(notes, key=lambda note: note.time):
        data = note.data
        token = str(data.get("token") or data.get("name"))
        if note.kind == "pause":
            reason = quote(data.get("reason") or "pause")
            found.append(Pause(note.span, "pause", reason, "waiting", data.get("payload")))
            waiting["pause", token] = found[-1]
        elif note.kind == "resume":
            if pause := waiting.pop(("pause", token), None):
                pause.outcome, pause.answer = "resumed", data.get("value")
        else:
            approval = waiting.pop(("approval", token), None)
            if approval is None:
                name = quote(data.get("name") or "approval")
                approval = Pause(note.span, "approval", name, "waiting", data.get("arguments"))
                found.append(approval)
            approval.outcome, approval.answer = _decision(data.get("approved")), data.get("by")
            if approval.outcome == "waiting":
                waiting["approval", token] = approval
    return found


def _decision(approved: Any) -> str:
    return "waiting" if approved is None else "approved" if approved else "rejected"
