"""What `why` found, as lines: the sentence, the pieces, and the counts that bear it out."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.model.text import plural
from unspool.model.why import Why
from unspool.model.wording import cost, quoted
from unspool.views.terminal.lines import Line, line

_LONGEST_QUOTE = 600


def spending(calls: int, dollars: float | None) -> str:
    return f"{plural(calls, 'call')}, {'cost unknown' if dollars is None else cost(dollars)}"


def why_lines(found: Why, margin: str = "") -> Iterator[Line]:
    """They are not wrapped, so that a piece can be copied and searched for."""

    def row(text: str, style: str = "", indent: str = "") -> Line:
        return line(margin + indent + text.replace("\n", " "), style)

    pieces = found.causes or found.suspects
    has_groups = len({piece.group for piece in pieces}) > 1
    yield row(found.summary + (":" if found.causes else ""), "bold")
    if found.suspects:
        yield row("suspected so far:", "dim")
    for piece in pieces:
        place = "" if len(found.causes) == 1 else f" in {piece.place}"
        group = f"group {piece.group}: " if has_groups else ""
        yield row(
            f"{group}{quoted(piece.text, _LONGEST_QUOTE)}{place}",
            "yellow" if found.causes else "",
            " " * 4,
        )
    counts = [f"{count.label} {count.repeated} of {count.calls}" for count in found.evidence]
    whole = spending(found.calls, found.cost_usd) + (" in all" if found.chain else "")
    yield row(" · ".join([*counts, whole]))
    if found.instead:
        yield row(f"instead: {found.instead}", "dim")
    for piece in found.needed:
        yield row(
            f"needed: {quoted(piece.text, _LONGEST_QUOTE)} in {piece.place}",
            "dim" if pieces else "",
        )
    early = [f"{found.stopped}, so more may be needed"] if found.stopped else []
    for note in [*found.notes, *(early if found.result != "unproven" else ())]:
        yield row(f"note: {note}", "dim")
    for link in found.chain:
        yield []
        yield from why_lines(link, margin)
