"""Which HTTP requests that are no model calls the tape knows, by their method, host and path."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from unspool.model.keys import Attr
from unspool.playback.asked import masked
from unspool.playback.matching import outline
from unspool.playback.state import ReplayState
from unspool.playback.tape import http_name
from unspool.providers.hosts import split_host


class TapedRequests:
    def __init__(self, state: ReplayState) -> None:
        self._state = state

    def has(self, method: str, host: str, path: str, model_host: bool) -> bool:
        """Whether it is one for the player, rather than for the guard."""
        on_tape = self.name_of(method, host, path, model_host) is not None
        is_forking = self._state.plan.is_fork and bool(self._names or self._state.forked)
        return on_tape or (model_host and is_forking)

    def name_of(self, method: str, host: str, path: str, model_host: bool) -> str | None:
        """The recording may have known the host for a model's where this run does not yet."""
        known = {split_host(str(each))[0] for each in self._hosts}
        for hostless in (False, True) if model_host or split_host(host)[0] in known else (False,):
            name = masked(http_name(method, host, path, model_host=hostless))
            if outline(name.encode()) in self._names:
                return name
        return None

    def followed_a_reply(self, host: str) -> bool:
        """Whether that is the only reason why this host's requests were taped."""
        return split_host(host)[0] in self._hosts_after_a_reply

    @cached_property
    def _hosts_after_a_reply(self) -> set[str]:
        taped = (e.record for e in self._state.tape.entries if e.kind == "http" and e.record)
        return {
            split_host(str(r.attrs.get(Attr.HOST)))[0]
            for r in taped
            if r.attrs.get(Attr.AFTER_REPLY)
        }

    @cached_property
    def _names(self) -> set[int]:
        entries = self._state.tape.entries
        return {outline(entry.name.encode()) for entry in entries if entry.kind == "http"}

    @cached_property
    def _hosts(self) -> set[Any]:
        taped = (e.record for e in self._state.tape.entries if e.kind == "http" and e.record)
        return {record.attrs.get(Attr.HOST) for record in taped}
