"""The program caught an exception and logged it as an error, and no span shows that failure."""

from __future__ import annotations

from collections.abc import Iterator

from unspool.analysis.facts import Facts, inline, quote
from unspool.analysis.signals.rule import Finding, Rule
from unspool.model.logs import logged_exception


def find(facts: Facts) -> Iterator[Finding]:
    logged = [(note, error) for note in facts.notes("log") if (error := logged_exception(note))]
    errors = [facts.run.error, *(span.error for span in facts.run.spans)] if logged else []
    told = {text for error in errors if error for text in (str(error), *error.causes)}
    # Of one that was logged without its message, only the type and the line are known.
    told |= {f"{error.type} {error.where}" for error in errors if error}
    for note, error in logged:
        texts = (str(error), *error.causes) if error.message else (f"{error.type} {error.where}",)
        if told.isdisjoint(texts):
            told.add(texts[0])
            where = error.where or note.data.get("where")
            message = f"{facts.place(note)} caught and logged {inline(str(error))}"
            message += f" ({quote(where)})" if where else ""
            evidence = {"error": quote(str(error)), "type": error.type, "where": where}
            yield Finding(facts.span(note.span), message, evidence)


RULE = Rule(find, weight=68)
