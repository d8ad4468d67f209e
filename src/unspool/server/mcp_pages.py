"""The MCP server's answers come in pages, so that none fills an assistant's context."""

from __future__ import annotations

from collections.abc import Iterable

from unspool.model.errors import UnspoolError
from unspool.model.text import printable
from unspool.views.terminal.lines import Line

PAGE_CHARS = 8000
PAGE_ROWS = 20
WIDTH = 600


def offset_of(page: int, size: int) -> int:
    if not 1 <= page <= 1_000_000:
        raise UnspoolError("pages count from 1")
    return (page - 1) * size


def page_of_rows(rows: list[str], page: int, otherwise: str) -> str:
    more = [f"[more: page={page + 1}]"] if len(rows) > PAGE_ROWS else []
    return "\n".join([*rows[:PAGE_ROWS], *more]) or otherwise


def page_of(lines: Iterable[Line], page: int) -> str:
    """The hints, which name commands of the terminal, are left out."""
    rows = ("".join(text for text, _ in pieces).rstrip() for pieces in lines)
    whole = printable("\n".join(row for row in rows if not row.startswith("hint: ")).strip())
    start, pages = offset_of(page, PAGE_CHARS), max(1, -(-len(whole) // PAGE_CHARS))
    if page > pages:
        raise UnspoolError(f"there is no page {page}; the last is {pages}")
    more = f"\n[page {page} of {pages}; more: page={page + 1}]" if page < pages else ""
    return whole[start : start + PAGE_CHARS] + more
