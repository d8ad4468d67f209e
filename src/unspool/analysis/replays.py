"""What a replay came to, and which of its calls were really made."""

from __future__ import annotations

from unspool.model.keys import Attr, Info
from unspool.model.runs import Run, Span
from unspool.model.text import as_text


def replay_status(run: Run) -> str | None:
    """Faithful, forked or diverged; None for a recording, and for a replay with no receipt yet."""
    receipt = run.info.get(Info.RECEIPT) if run.replay_of else None
    status = receipt.get("status") if isinstance(receipt, dict) else None
    return status if status in ("faithful", "forked", "diverged") else None


def eval_result(run: Run) -> str | None:
    """In words, for the run in which an eval keeps its result. That run makes no call itself."""
    if run.meta.get("eval_summary") != "true":
        return None
    result = run.info.get(Info.EVAL)
    summary = result.get("summary") if isinstance(result, dict) else None
    return f"the result of an eval: {as_text(summary or 'none yet')[:200]}"


def is_rerun(run: Run) -> bool:
    """A replay, or the record of an eval's replays. Neither is a run that a user made."""
    return run.replay_of is not None or eval_result(run) is not None


def replay_doubt(run: Run) -> str | None:
    """What its receipt holds against a replay, though the program may have ended well."""
    if replay_status(run) is None:
        return None
    receipt = run.info[Info.RECEIPT]
    if receipt["status"] == "diverged" and run.status != "failed":
        return f"This replay diverged. {_first(receipt.get('mismatches'))}".strip()
    if receipt["status"] == "faithful" and receipt.get("output") == "differs":
        return f"Same calls, other output: it {_first([receipt.get('output_detail') or 'differs'])}"
    inexact = _first(receipt.get("inexact"))
    return f"Not every answer was served exactly: {inexact}" if inexact else None


def _first(items: object) -> str:
    return as_text(items[0])[:600] if isinstance(items, list) and items else ""


def is_served(span: Span) -> bool:
    return span.kind != "agent" and span.attrs.get(Attr.REPLAY) in ("served", "set")


def live_calls(replay: Run) -> list[Span]:
    """The calls that went out: neither served from the tape nor stopped by a mismatch."""
    found: list[Span] = []
    inside_live: set[str | None] = set()
    for span in replay.walk():
        if span.attrs.get(Attr.REPLAY) == "live" or span.parent in inside_live:
            inside_live.add(span.id)
        # A model that uses no HTTP cannot be served, so it answers without being marked.
        answered = span.kind == "model" and span.status in ("ok", "warning")
        made = answered or span.id in inside_live or span.attrs.get(Attr.RERUN)
        if made and span.kind in ("model", "tool") and not is_served(span):
            found.append(span)
    return found
