"""The spans that tell how a framework works, and nothing of what the agent did."""

from __future__ import annotations

import re

from unspool.model.keys import Attr, Info
from unspool.model.runs import Run, Span

# Private classes, LangChain's glue, a library's traced functions, and the pieces of a response.
_INTERNAL = re.compile(
    r"_.*|Runnable.*|Channel(?:Read|Write).*|\w*(?:PromptTemplate|OutputParser|ToolsParser)"
    r"|\w+(?:\.\w+){3,}|.* http (?:send|receive)|list tools"
)


def is_plumbing(run: Run, span: Span) -> bool:
    """Never a span that the program made with unspool, one with a note, or where trouble began."""
    if span.kind != "custom" or span.notes or span.origin == span.id:
        return False
    is_foreign = run.info.get(Info.IMPORTED) or run.info.get(Info.OPEN_ENDED)
    return bool((is_foreign or span.attrs.get(Attr.FRAMEWORK)) and _INTERNAL.fullmatch(span.name))
