"""A call of the replayed program, in the form in which it is compared with the tape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from unspool.model.tags import comparable
from unspool.playback.tape import CALLS, Lane
from unspool.recorder import process
from unspool.recorder.spans import UNSET, OpenSpan, in_tool
from unspool.recorder.strands import branch_and_strand
from unspool.values.encode import Detail, Encoder
from unspool.values.masking.masker import Masker, masker_for
from unspool.values.masking.no_masks import NO_MASKS


@dataclass
class Asked:
    """A call of the replayed program. `request` is masked as a recording of it would be."""

    kind: str
    name: str
    lane: Lane
    nested: bool
    request: Any
    unmasked: Callable[[], Any]
    typed: Callable[[], Any]  # Unmasked, and with its tags.
    label: str
    agent: str = ""
    call_id: Any = None
    owner: Sequence[Sequence[str]] = ()  # See `Watched.identity`.
    branch: str = ""
    strand: str = ""


def masked(text: str) -> str:
    return masker_for(process.settings()).mask(text)


def asked_of(span: OpenSpan | None, kind: str, name: str, value: Any, label: str) -> Asked:
    masker = span.run.composer.masker if span else masker_for(process.settings())
    value = None if value is UNSET else value

    def typed(masker: Masker) -> Any:
        is_recorded = kind == "model" and masker is not NO_MASKS
        lists = span.run.composer.lists[True, False] if span and is_recorded else None
        return Encoder(masker, Detail.MATCHED, lists=lists).encode(value, kind in ("model", "http"))

    def encoded(masker: Masker) -> Any:
        return typed(masker) if kind == "model" else comparable(typed(masker), kind != "output")

    of_call = span.attrs if span and kind == "tool" else {}
    agent = span
    while agent is not None and agent.kind != "agent":
        agent = agent.parent
    return Asked(
        kind,
        name,
        process.lane_of(span),
        span is not None and in_tool(span.parent),
        encoded(masker),
        partial(encoded, NO_MASKS),
        partial(typed, NO_MASKS),
        label,
        agent.name if agent else "",
        of_call.get("call_id"),
        of_call.get("self", ()),
        *(branch_and_strand(span) if span and kind in CALLS else ("", "")),
    )
