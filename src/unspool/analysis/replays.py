"""What a replay came to, and which of its calls were really made."""

from __future__ import annotations

from unspool.model.runs import Run, Span


def replay_status(run: Run) -> str | None:
    """Faithful, forked or diverged; None for a recording, and for a replay with no receipt yet."""
    receipt = run.info.get("receipt") if run.replay_of else None
    status = receipt.get("status") if isinstance(receipt, dict) else None
    return status if status in ("faithful", "forked", "diverged") else None


def is_served(span: Span) -> bool:
    return span.kind != "agent" and span.attrs.get("replay") in ("served", "set")


def live_calls(replay: Run) -> list[Span]:
    """The calls that went out: neither served from the tape nor stopped by a mismatch."""
    found: list[Span] = []
    inside_live: set[str | None] = set()
    for span in replay.walk():
        if span.attrs.get("replay") == "live" or span.parent in inside_live:
            inside_live.add(span.id)
        # A model that uses no HTTP cannot be served, so it answers without being marked.
        answered = span.kind == "model" and span.status in ("ok", "warning")
        made = answered or span.id in inside_live or span.attrs.get("rerun")
        if made and span.kind in ("model", "tool") and not is_served(span):
            found.append(span)
    return found
