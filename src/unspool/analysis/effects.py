"""Whether a call only reads: by what it was given, by what it was seen to do, or by its name."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from unspool.analysis.facts import names
from unspool.model.commands import command_in
from unspool.model.files import change_in, is_within
from unspool.model.keys import Attr, Info
from unspool.model.runs import Run, Span
from unspool.model.text import words_of_name
from unspool.model.verbs import CHANGING, READING, Effect, effect_of_request, effect_of_statements
from unspool.providers.loose import obj, parsed

# These say so wherever they stand, as in `web_search` and `order_lookup`.
_SEARCHING = {"search", "lookup", "retriever", "calculator"}
# `check_out` begins like a read.
_NOT_READING = {("check", "in"), ("check", "out"), ("check", "off")}
_MCP_PREFIX = re.compile(r"mcp__.+?__")
_LOOKING = re.compile(
    r"(?:ls|cat|grep|rg|head|tail|wc|pwd|which|uname|whoami|echo|stat|file"
    r"|git (?:status|diff|log|show|rev-parse|describe|ls-files)|\S+ --version)(?: [^;&|>`$\n]*)?"
)
_BOOKKEEPING = {"log", "logs", "cache", "caches", "pycache", "tmp", "lock", "shm", "journal"}


def is_bookkeeping(path: str) -> bool:
    """A log, a cache or a setting of some library, which a read may change too."""
    return path.startswith("~/.") or not _BOOKKEEPING.isdisjoint(words_of_name(path))


def is_named_as_a_read(name: str) -> bool:
    words = words_of_name(_MCP_PREFIX.sub("", name, count=1))
    if not words or words[0] in CHANGING or tuple(words[:2]) in _NOT_READING:
        return False
    if words[0] in READING:  # `get_refund` reads, and `get_or_create` does not.
        return not any(a in ("and", "or") and b in CHANGING for a, b in pairwise(words))
    return CHANGING.isdisjoint(words) and not _SEARCHING.isdisjoint(words)


def seen_effects(run: Run, logs: Collection[str] = ()) -> dict[str, Effect]:
    """By the names of its tools. A replay has those of its recording, as it runs no tool.

    `logs` are paths whose changes say nothing of a tool.
    """
    found: dict[str, Effect] = dict(obj(run.info.get(Info.TOOL_EFFECTS)))
    cwd = str(run.info.get(Info.CWD) or "")
    for tool in (span for span in run.spans if span.kind == "tool"):
        inside = list(tool.walk())
        effects: set[str | None] = {_own_effect(s) for s in inside if s.kind in ("http", "command")}
        effects |= {each for span in inside for each in names(span.attrs.get(Attr.REQUESTS))}
        paths = (os.path.normpath(os.path.join(cwd, path)) for path in _files_changed_in(inside))
        if "writes" in effects or any(not any(is_within(p, log) for log in logs) for p in paths):
            found[tool.name] = "writes"
        elif effects == {"reads"} and not tool.attrs.get(Attr.CHANGES):
            found.setdefault(tool.name, "reads")
    return found


def _files_changed_in(spans: Iterable[Span]) -> Iterator[str]:
    for note in (note for span in spans for note in span.notes if note.kind == "file"):
        change = change_in(note.data)
        if change and change.is_worth_showing and not is_bookkeeping(change.path):
            yield change.path


class Effects:
    """For the calls of these runs. `read_only` and `logs` are the settings `read_only_tools` and
    `allow_writes`.
    """

    def __init__(
        self, runs: Iterable[Run], read_only: Iterable[str] = (), logs: Iterable[str] = ()
    ) -> None:
        self._read_only = [pattern.lower() for pattern in read_only]
        self._seen: dict[str, Effect] = {}
        self._hinted: list[str] = []
        for run in runs:
            found = seen_effects(run, [os.path.realpath(path) for path in logs])
            self._seen |= {k: v for k, v in found.items() if self._seen.get(k) != "writes"}
            hinted = run.info.get(Info.READ_ONLY_HINTS)
            self._hinted += map(str, hinted if isinstance(hinted, list) else ())

    def is_action(self, span: Span) -> bool:
        """Whether this call may change the world, were it to succeed."""
        name = span.name
        if any(fnmatchcase(name.lower(), pattern) for pattern in self._read_only):
            return False
        if span.kind != "tool":
            return span.kind in ("http", "command") and _own_effect(span) != "reads"
        # A framework may put a prefix before the names of a server's tools.
        if any(name == hinted or name.endswith(f"_{hinted}") for hinted in self._hinted):
            return False
        effect = _stated_effect(parsed(span.input)) or self._seen.get(name)
        if effect == "reads" and CHANGING.isdisjoint(words_of_name(name)):
            return False
        return effect == "writes" or not is_named_as_a_read(name)


def _own_effect(span: Span) -> Effect | None:
    """Of a request or a command."""
    if span.kind == "command":
        return "reads" if _LOOKING.fullmatch(command_in(span.input)) else None
    body = obj(span.input).get("body")
    return effect_of_request(str(span.attrs.get(Attr.METHOD)), str(span.attrs.get(Attr.PATH)), body)


def _stated_effect(arguments: Any) -> Effect | None:
    """By the verb of the request or the SQL that a tool is given."""
    given = obj(arguments)
    method = given.get("method") or given.get("http_method")
    where = str(given.get("url") or given.get("path") or given.get("endpoint") or "")
    stated = effect_of_request(method, where, given) if isinstance(method, str) else None
    return stated or effect_of_statements(arguments)
