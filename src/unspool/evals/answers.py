"""Whether a new run still has an answer. A program that catches errors ends well without one."""

from __future__ import annotations

import re

from unspool.analysis.asking import speaking_calls
from unspool.analysis.facts import reply_of
from unspool.analysis.replays import is_served
from unspool.evals.outcome import Outcome
from unspool.model.text import as_text, one_line
from unspool.providers.loose import leaves, parsed
from unspool.values.wording import terms

# An output holds a reply if it has this share of the reply's words.
_MOST = 0.5
_APOLOGY = re.compile(
    r"(?i)\b(?:sorry|went wrong|try again|traceback|(?:an|internal|unexpected) error|oops)\b"
    r"|(?:error|exception):(?! *(?:0|none|null|false)\b)"
)


def why_lost(kept: Outcome, new: Outcome) -> str | None:
    had_answer = bool((kept.answer or "").strip())
    if had_answer and not (new.answer or "").strip():
        return "it gives no answer"
    if kept.last_call is None or (had_answer and _says_the_same(kept, new)):
        return None
    instead = f'it says "{one_line(new.printed.strip() or new.answer or "", 120)}"'
    if new.last_call is None:
        return f"no model answered, and {instead}"
    then, now = reply_of(kept.last_call), reply_of(new.last_call)
    if now.tool_calls and not then.tool_calls:
        names = one_line(", ".join(str(call.name) for call in now.tool_calls))
        return f"it stops after the model asked for {names}, and {instead}"
    for before, after in zip(_outputs(kept), _outputs(new), strict=True):
        if is_lost_from(before, then.text, after, now.text):
            return f"the model's last reply no longer reaches its output, and {instead}"
    if (apologies := _apologies(new)) and len(apologies) > len(_apologies(kept)):
        return f'it says "{one_line(apologies[0], 120)}", which no model said'
    made, recorded = _answered(new), _answered(kept)
    if made < recorded and all(map(is_served, speaking_calls(new.roots))):
        shown = _shown(new)
        if not shown or shown < _shown(kept):
            return f"it stops after {made} of {recorded} model calls, and {instead}"
    return None


def is_lost_from(kept_output: str, kept_reply: str, output: str, reply: str) -> bool:
    """Whether only the kept output holds its run's reply. Of JSON, a program may show one field."""
    before, after = _share(kept_reply, terms(kept_output)), _share(reply, terms(output))
    if isinstance(_unfenced(kept_reply), dict | list):
        return before > 0 and not after
    return before >= _MOST and after < before / 2


def _share(reply: str, output: set[str]) -> float:
    said = terms(" ".join(map(as_text, leaves(_unfenced(reply)))))
    return len(said & output) / len(said) if said else 0.0


def _unfenced(reply: str) -> object:
    return parsed(re.sub(r"^```\w*|```$", "", reply.strip()))


def _outputs(outcome: Outcome) -> tuple[str, str]:
    """What the program gave back, and what it printed."""
    return "\n".join(map(as_text, leaves(outcome.results))), outcome.printed


def _says_the_same(kept: Outcome, new: Outcome) -> bool:
    return (kept.answer, _outputs(kept)) == (new.answer, _outputs(new))


def _answered(outcome: Outcome) -> int:
    return sum(span.status != "failed" for span in speaking_calls(outcome.roots))


def _shown(outcome: Outcome) -> int:
    """How many of the models' replies reach the output."""
    output = terms("\n".join(_outputs(outcome)))
    return sum(_share(reply, output) >= _MOST for reply in outcome.replies)


def _apologies(outcome: Outcome) -> list[str]:
    """The lines of its output that tell of an error, and come from no model and no tool."""
    calls = (span for span in outcome.spans if span.kind in ("model", "tool", "retrieval"))
    given = " ".join(as_text([span.output, span.error]) for span in calls).lower()
    # A graph gives back its whole conversation, and a prompt may well say when to be sorry.
    messages = outcome.facts.prompt(outcome.last_call).messages if outcome.last_call else []
    told = {line for each in messages if each.role == "system" for line in each.text.splitlines()}
    lines = (line for line in "\n".join(_outputs(outcome)).splitlines() if line not in told)
    return [line for line in lines if any(w.lower() not in given for w in _APOLOGY.findall(line))]
