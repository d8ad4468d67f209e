"""Whether a new run still has an answer. A program that catches errors ends well without one."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.asking import speaking_calls
from unspool.analysis.facts import reply_of
from unspool.analysis.replays import is_served
from unspool.evals.outcome import Outcome
from unspool.model.text import as_text, one_line
from unspool.values.wording import terms

# An output holds a reply if it has this share of the reply's words.
_MOST = 0.5


def why_lost(kept: Outcome, new: Outcome) -> str | None:
    if not (kept.answer or "").strip():
        return None
    if not (new.answer or "").strip():
        return "it gives no answer"
    if kept.last_call is None or _says_the_same(kept, new):
        return None
    instead = f'it says "{one_line(new.printed.strip() or new.answer, 120)}"'
    if new.last_call is None:
        return f"no model answered, and {instead}"
    then, now = reply_of(kept.last_call), reply_of(new.last_call)
    if now.tool_calls and not then.tool_calls:
        names = one_line(", ".join(str(call.name) for call in now.tool_calls))
        return f"it stops after the model asked for {names}, and {instead}"
    shares = list(zip(_shares(kept, then.text), _shares(new, now.text), strict=True))
    if any(before >= _MOST and after < before / 2 for before, after in shares):
        return f"the model's last reply no longer reaches its output, and {instead}"
    made, recorded = _answered(new), _answered(kept)
    stops_early = made < recorded and all(map(is_served, speaking_calls(new.roots)))
    if stops_early and all(after < _MOST for _, after in shares):
        return f"it stops after {made} of {recorded} model calls, and {instead}"
    return None


def _says_the_same(kept: Outcome, new: Outcome) -> bool:
    outputs = [(one.answer, one.results, one.printed) for one in (kept, new)]
    return outputs[0] == outputs[1]


def _answered(outcome: Outcome) -> int:
    return sum(span.status != "failed" for span in speaking_calls(outcome.roots))


def _shares(outcome: Outcome, reply: str) -> Iterator[float]:
    """How much of the reply is in what the program gave back, and in what it printed."""
    said = terms(reply)
    for output in (" ".join(map(as_text, outcome.results)).replace("\\n", " "), outcome.printed):
        yield len(said & terms(output)) / len(said) if said else 0.0
