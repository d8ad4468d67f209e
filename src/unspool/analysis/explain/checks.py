"""The six things to check when an agent did not do what was expected, each with its answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from unspool.analysis.explain.result import Check, ExpectedTool, Explanation, Route
from unspool.analysis.facts import Facts, label, names, number, quote
from unspool.analysis.tool_results import result_error
from unspool.model.keys import Info
from unspool.model.runs import Span
from unspool.model.text import one_line, plural
from unspool.model.wording import failures

_MOST_LISTED = 12


def six_checks(facts: Facts, found: Explanation) -> list[Check]:
    agents = [agent.span for agent in found.agents]
    context = _ids(injected.span for injected in found.context)
    expected = found.expected_tool
    calls = _ids([expected.span] if expected else (call.span for call in found.tool_calls))
    items = [item for injected in found.context for item in injected.items]
    checks = [
        Check("agent", "Which agent ran?", _agents(found), agents),
        Check("tools", "Which tools was it offered?", _offered(facts, found), agents),
        Check(
            "context",
            "Which context was injected?",
            _listed(map(_item_name, items), _no_context(facts)),
            context,
        ),
        Check("selection", "Why was that context selected?", _selection(found), context),
        Check(
            "call",
            "Did the model try to call the tool?",
            expected.message if expected else _calls(facts, found),
            calls,
        ),
        Check(
            "route",
            "Which route was chosen next?",
            _listed(map(describe_route, found.routes), "no route or handoff was recorded", "; "),
            _ids(route.span for route in found.routes),
        ),
    ]
    is_offered = any(agent.tools for agent in found.agents)
    has_something = {
        "agent": any(agent.name for agent in found.agents),
        "tools": is_offered,
        "context": bool(found.context),
        "selection": bool(items),
        "call": bool(expected or is_offered or found.tool_calls or facts.requests),
        "route": bool(found.routes),
    }
    for check in checks:
        check.empty = not has_something[check.key]
    return checks


def expected_tool(facts: Facts, found: Explanation, name: str) -> ExpectedTool:
    requests = [request for request in facts.requests if request.name == name]
    spans = [span for span in facts.spans("tool") if span.name == name]
    spans += [r.answer for r in requests if r.answer and r.answer.kind == "handoff"]
    worked = [span for span in spans if facts.succeeded(span)]
    failed = [span for span in spans if facts.tool_error(span)]
    offered_to = [agent for agent in found.agents if name in agent.tools]
    offered = {tool for agent in found.agents for tool in agent.tools}

    def answer(outcome: str, message: str, span: str | None = None) -> ExpectedTool:
        return ExpectedTool(name, outcome, f"{one_line(name)} {message}", span)

    if worked:
        also = f", and {_failed(failed)} {plural(len(failed), 'time')}" if failed else ""
        times = plural(len(worked), "time")
        return answer("ran", f"ran {times} (#{worked[0].row}){also}", worked[0].id)
    if offered and not offered_to and requests:
        asker = requests[0].model
        return answer("never_offered", f"was never offered; {label(asker)} made it up", asker.id)
    if failed:
        error = quote(facts.tool_error(failed[0]))
        message = f"was asked for and {_failed(failed[:1])} (#{failed[0].row}): {error}"
        return answer("failed", message, failed[0].id)
    if told := [(r.model, result_error(p), p) for r, p in facts.told_results if r.name == name]:
        asker, problem, result = min(told, key=lambda each: each[1] is not None)
        if problem:
            how = "failed" if result.is_error else "seems to have failed"
            message = f"was asked for (#{asker.row}) and {how}: {quote(problem)}"
            return answer("failed", message, asker.id)
        return answer("ran", f"was asked for (#{asker.row}) and gave a result", asker.id)
    if spans or requests:
        span = spans[0] if spans else requests[0].model
        return answer("not_run", f"was asked for (#{span.row}) and has no result", span.id)
    if offered_to:
        who = _listed((agent.name or "the model" for agent in offered_to), "")
        return answer(
            "not_asked_for", f"was offered to {who} but not asked for", offered_to[0].span
        )
    if not _knows_offers(facts, found):
        return answer("unknown", "was not asked for; the run does not say which tools were offered")
    close = get_close_matches(name, offered, 1, cutoff=0.75)
    return answer(
        "never_offered", "was never offered" + "".join(f"; {quote(c)} was" for c in close)
    )


def _failed(tools: list[Span]) -> str:
    return "seems to have failed" if any(tool.guessed_error for tool in tools) else "failed"


def describe_route(route: Route) -> str:
    taken = names(route.next)
    passed_over = [name for name in names(route.candidates) if name not in taken]
    details = [
        f"intent {route.intent}" if route.intent else "",
        "" if route.confidence is None else f"confidence {route.confidence:g}",
        str(route.mode or ""),
        f"not {', '.join(passed_over)}" if passed_over else "",
    ]
    text = f"{route.source or 'the program'} → {', '.join(taken) or 'the end'}"
    return f"{text} ({', '.join(filter(None, details))})" if any(details) else text


def _knows_offers(facts: Facts, found: Explanation) -> bool:
    """Imported traces often leave the list of tools out; a recorded request never does."""
    listed = any(agent.tools for agent in found.agents)
    return listed or not (facts.run.info.get(Info.IMPORTED) or facts.run.info.get(Info.OPEN_ENDED))


def _agents(found: Explanation) -> str:
    described = (
        f"{agent.name or 'no named agent'} ({', '.join(agent.models)})"
        if agent.models
        else str(agent.name)
        for agent in found.agents
    )
    return _listed(described, "no agent or model call was recorded")


def _offered(facts: Facts, found: Explanation) -> str:
    if not _knows_offers(facts, found):
        return "the run does not say"
    offers = [
        (f"{one_line(agent.name)}: " if agent.name else "") + _listed(agent.tools, "none")
        for agent in found.agents
    ]
    return "; ".join(offers[:_MOST_LISTED]) or "none"


def _no_context(facts: Facts) -> str:
    """Some frameworks also call the object that they hand to tools a context."""
    if any(note.data.get("scope") == "context" for note in facts.notes("state")):
        return "no retrieved items were recorded (the tools' run context is shown as state)"
    return "none was recorded"


def _item_name(item: dict[str, Any]) -> str:
    named = item.get("name") or item.get("id") or item.get("source") or item.get("content")
    return one_line(named or "an item", 60)


def _selection(found: Explanation) -> str:
    reasons = []
    for injected in found.context:
        for item in injected.items:
            score, hops = number(item.get("score")), number(item.get("hops"))
            why = [
                f'for "{one_line(injected.query, 60)}"' if injected.query else "",
                f"rank {item['rank']}" if item.get("rank") is not None else "",
                "" if score is None else f"score {score:.3g}",
                *names(item.get("reasons")),
                f"from {item['source']}" if item.get("source") else "",
                plural(int(hops), "hop") if hops else "",
                f"by {' → '.join(names(item['path']))}" if item.get("path") else "",
            ]
            reasons.append(
                f"{_item_name(item)}: {', '.join(filter(None, why)) or 'no reason given'}"
            )
    return _listed(reasons, "nothing was selected", "; ")


def _calls(facts: Facts, found: Explanation) -> str:
    counts = Counter(call.name for call in found.tool_calls)
    errors = Counter(call.name for call in found.tool_calls if call.error)
    guessed = Counter(call.name for call in found.tool_calls if call.guessed)
    described = [
        name
        + (f" ×{count}" if count > 1 else "")
        + (f" ({failures(errors[name], guessed[name])})" if errors[name] else "")
        for name, count in counts.items()
    ]
    unmet = (each for each in facts.requests if not each.answer)
    # Frameworks word a handoff's span and its tool differently.
    handed_off = {span.parent for span in facts.spans("handoff")}
    others = (r for r in unmet if not (r.model.parent in handed_off and "transfer" in r.name))
    asked = dict.fromkeys(request.name for request in others if request.name not in counts)
    answer = f"called {_listed(described, '')}" if described else "no tool was called"
    if handoffs := facts.run.totals.handoffs:
        answer += f"; made {plural(handoffs, 'handoff')}"
    return (
        f"{answer}; {'also ' * bool(described)}asked for {_listed(asked, '')}" if asked else answer
    )


def _listed(texts: Iterable[str], otherwise: str, separator: str = ", ") -> str:
    unique = list(dict.fromkeys(texts))
    shown = [quote(text) for text in unique[:_MOST_LISTED]]
    more = [f"and {len(unique) - _MOST_LISTED} more"] if len(unique) > _MOST_LISTED else []
    return separator.join(shown + more) or otherwise


def _ids(spans: Iterable[str | None]) -> list[str]:
    return [span for span in dict.fromkeys(spans) if span]
