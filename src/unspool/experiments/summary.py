"""The one sentence that says what `why` found, and the words for each count."""

from __future__ import annotations

from collections import Counter

from unspool.model.why import Why

_NUMBERS = ("no", "one", "two", "three", "four", "five")


def summary_of(found: Why, noun: str) -> str:
    """`noun` is what the pieces are: sentence, field, line or piece."""
    decision, causes = found.decision, found.causes
    if found.result == "cause":
        if len(causes) == 1:
            return f"{decision} was caused by one {noun}, in {causes[0].place}"
        count = _NUMBERS[len(causes)] if len(causes) < len(_NUMBERS) else len(causes)
        groups = len({cause.group for cause in causes})
        how = "that back each other up" if groups == 1 else "together"
        return f"{decision} was caused by {count} {noun}s {how}"
    if found.result == "habit":
        if found.needed:
            return (
                f"{decision} is a habit: it takes only the text below, and stayed without the rest"
            )
        return f"{decision} is a habit: it stayed whatever text was left out"
    if found.result == "unstable":
        return f"{decision} is unstable: the unchanged request does not repeat it reliably"
    return f"the cause of {decision} is unproven: {found.stopped or _what_failed(found)}"


def _what_failed(found: Why) -> str:
    rates = {count.test: count.repeated / count.calls for count in found.evidence if count.calls}
    if "bare" in rates:
        return "with all pieces left out it came less often, but no few of them decide it"
    if rates.get("control", 1) < 0.7:
        return "leaving out as much other text ended it too"
    if "without" in rates:
        return "leaving out the suspects did not end it clearly"
    return "many pieces back it up, and no few of them decide it"


def label_counts(found: Why) -> None:
    pieces = found.causes or found.suspects
    sizes = Counter(piece.group for piece in pieces)
    them = "it" if len(pieces) == 1 else "them"
    words = {
        "with": f"with {them}" if found.causes else "unchanged",
        "control": "without as much other text",
        "bare": "with all other text left out" if found.needed else "with the text left out",
    }
    group = 0
    for count in found.evidence:
        group += count.test == "without"
        which = f"group {group}" if len(sizes) > 1 else them
        count.label = words.get(count.test, f"without {which}")
