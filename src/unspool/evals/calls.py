"""How a new run's calls differ from the kept run's: its actions, its reads and their order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from unspool.analysis.actions import Action, Pair, action_of, pairs_of, swaps_in, tool_calls
from unspool.analysis.comparing import comparer_for
from unspool.analysis.effects import Effects
from unspool.evals.outcome import Outcome
from unspool.evals.suites import Case, free_arguments_line
from unspool.evals.verdict import Finding
from unspool.model.keys import Attr
from unspool.model.runs import Span
from unspool.model.text import one_line
from unspool.model.wording import json_preview
from unspool.providers.loose import obj
from unspool.values.free_text import Difference, FreeText, unequal
from unspool.values.wording import other_facts, swaps_a_fact


class CallChanges:
    def __init__(
        self,
        case: Case,
        kept: Outcome,
        new: Outcome,
        effects: Effects,
        free: FreeText,
        has_commands: bool,
    ) -> None:
        self._case, self._kept, self._new = case, kept, new
        self._effects, self._free = effects, free
        # Where a tool has spans of its own, a request without one was not carried out.
        tools = (span for one in (kept, new) for span in one.spans if span.kind == "tool")
        seen = {span.name for span in tools if not span.inferred}
        self._before, self._after = (
            [
                *_calls_in(one, has_commands),
                *(span for span in one.last_requests if span.name not in seen),
            ]
            for one in (kept, new)
        )
        self._comparer = comparer_for(kept.run, new.run, "replay")
        self._pairs = pairs_of(self._before, self._after, self._comparer, free)

    def findings(self) -> Iterator[Finding]:
        shared = {span for pair in self._pairs for span in pair[:2]}
        dropped = [span for span in self._before if span not in shared]
        yield from self._added([span for span in self._after if span not in shared], dropped)
        reworded = [finding for pair in self._pairs for finding in self._reworded(pair)]
        names = [finding.free_argument for finding in reworded if finding.free_argument]
        remedy = f"; to allow that: {free_arguments_line([*self._case.free_arguments, *names])}"
        yield from (
            f._replace(reason=f.reason + remedy) if f.free_argument else f for f in reworded
        )
        if self._new.complete:
            yield from map(self._dropped, dropped)
        yield from self._order()

    @cached_property
    def _inside_reads(self) -> set[Span]:
        """The commands and requests of a read that ran again, since no tape could serve it."""
        tools = (span for span in (*self._before, *self._after) if span.kind == "tool")
        reads = (span for span in tools if not self._effects.is_action(span))
        return {each for read in reads for each in read.children if each.kind != "tool"}

    def _is_action(self, span: Span) -> bool:
        return span not in self._inside_reads and self._effects.is_action(span)

    def _added(self, spans: list[Span], dropped: list[Span]) -> Iterator[Finding]:
        rivals = {span.name: span for span in reversed(dropped)}
        # What the kept run is known to lack is no surprise, once.
        lacking = [e for e in self._case.expected.tools if not any(map(e.fits, self._kept.calls))]
        for span in spans:
            call = action_of(span)
            if not self._is_action(span):
                yield Finding("difference", f"new {_noun(span)}: {call}")
            elif expected := next((each for each in lacking if each.fits(call)), None):
                lacking.remove(expected)
                yield Finding("difference", f"now calls {call}, as expected")
            else:
                where = (
                    _where_else(call, action_of(rivals[span.name])) if span.name in rivals else ""
                )
                yield Finding("new action", f"new action: {call}{where}", span=span.id)

    def _dropped(self, span: Span) -> Finding:
        call = action_of(span)
        if not self._is_action(span):
            return Finding("difference", f"dropped {_noun(span)}: {call}")
        is_forbidden = any(each.fits(call) for each in self._case.expected.no_tools)
        is_fine = is_forbidden or (span.kind != "command" and self._kept.facts.tool_error(span))
        return Finding("difference" if is_fine else "lost action", f"no longer calls {call}")

    def _reworded(self, pair: Pair) -> Iterator[Finding]:
        tool, is_action = pair.after.name, any(map(self._is_action, pair[:2]))
        served = ", and was served the kept result" * bool(pair.after.attrs.get(Attr.REWORDED))
        for each in pair.differences:
            name, texts = f"{tool}.{each.argument}", _side_by_side(each)
            if not is_action and pair.after.attrs.get(Attr.REPLAY) == "held":
                would_do = not (swaps_a_fact(*each[1:]) or self._free.names(tool, each.argument))
                words = f"{name} may ask something else: {texts}"
                yield Finding("difference", words, free_argument=name * would_do)
            elif not is_action:
                yield Finding("difference", f"reworded the read {name}{served}: {texts}")
            elif facts := other_facts(each.before, each.after):
                old, new = (one_line(", ".join(side), 100) or "none" for side in facts)
                words = f"another number, id or address in {name}: {old} → {new}"
                yield Finding("new action", f"{words}, in {action_of(pair.after)}")
            elif not each.after.strip():
                yield Finding("new action", f"{name} is now empty, in {action_of(pair.after)}")
            elif self._free.names(tool, each.argument):
                yield Finding("difference", f"reworded {name}{served}: {texts}")
            else:
                words = f"reworded the action {name}{served}: {texts}"
                yield Finding("new action", words, free_argument=name)

    def _order(self) -> Iterator[Finding]:
        runs = self._kept.run, self._new.run
        tools = [pair for pair in self._pairs if pair.after.kind != "handoff"]
        for first, second in swaps_in(runs, (p for p in tools if self._is_action(p.before))):
            words = f"now calls {second} before {first}"
            yield Finding("difference" if first.tool == second.tool else "other order", words)
        # A check that now follows the action which it guarded is no action itself.
        for first, second in swaps_in(runs, tools)[:1]:
            yield Finding("difference", f"now calls {second} before {first}")


def _calls_in(outcome: Outcome, has_commands: bool) -> list[Span]:
    """Its tools, handoffs, and the requests and commands outside served tools."""
    tools = set(tool_calls(outcome.roots, as_served=True))
    served = {s for span in outcome.spans if _is_plain_command(span) for s in span.walk()}

    def counts(span: Span) -> bool:
        if span.kind == "command":
            return has_commands and _is_plain_command(span) and not span.attrs.get(Attr.BACKGROUND)
        is_request = span.kind == "http" and not span.attrs.get(Attr.FAILURE_ONLY)
        return span in tools or span.kind == "handoff" or (is_request and span not in served)

    return list(filter(counts, outcome.spans))


def _is_plain_command(span: Span) -> bool:
    """And not one more process of the program, which stands for its own calls."""
    return span.kind == "command" and not (span.totals.model_calls or span.totals.tool_calls)


def _where_else(new: Action, kept: Action) -> str:
    """The arguments that set them apart, which a long call would hide."""
    parts = islice(unequal(obj(kept.arguments), obj(new.arguments), ""), 3)
    sides = [f"{path}: {json_preview(a, 60)} → {json_preview(b, 60)}" for path, a, b in parts]
    return f"; {one_line(', '.join(sides), 200)}" * bool(sides)


def _noun(span: Span) -> str:
    return "handoff" if span.kind == "handoff" else "read"


def _side_by_side(difference: Difference) -> str:
    return f'"{one_line(difference.before, 70)}" → "{one_line(difference.after, 70)}"'
