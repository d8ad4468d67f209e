"""What the user asked a fork to change: `--model`, and the messages of `--edit`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from unspool.launch.preflight import named
from unspool.model.errors import UnspoolError
from unspool.model.runs import Run, Span
from unspool.playback.tape import Tape
from unspool.providers.common import CONVERSATION, INSTRUCTIONS

_CONVERSATION = (*CONVERSATION, "prompt")


def swaps_from(texts: Iterable[str]) -> dict[str, str]:
    """Each `[OLD=]NEW` by its old model, which is empty for any."""
    swaps: dict[str, str] = {}
    for text in texts:
        old, equals, new = (part.strip() for part in text.rpartition("="))
        if not new or (equals and not old) or old in swaps:
            raise UnspoolError(
                f"`--model {text}` does not name one new model for one old one",
                hint="write it as gpt-4.1, or as gpt-4o-mini=gpt-4.1-mini",
            )
        swaps[old] = new
    return swaps


def messages_of(run: Run, tape: Tape, reference: str | int) -> tuple[Span, dict[str, Any]]:
    """The fields of a model call's request that hold its messages, as its API has them."""
    span = run.span(reference)
    calls = (e for e in tape.entries if e.kind == "model" and e.record and e.record.id == span.id)
    body = next((tape.request(entry) for entry in calls if not entry.nested), None)
    names = [name for name in (*INSTRUCTIONS, *_CONVERSATION) if name in (body or ())]
    if not isinstance(body, dict) or not names:
        rows = [str(each.row) for each in run.spans if each.kind == "model"]
        raise UnspoolError(
            f"{named(span)} has no messages on the tape to edit",
            hint=f"choose a model call outside any tool, such as row {', '.join(rows[:5]) or '1'}",
        )
    return span, {name: body[name] for name in names}


def edit_from(text: str, recorded: dict[str, Any], source: str) -> dict[str, Any]:
    """The fields to replace. `text` has those of `recorded`, or is just a list of messages."""
    main = next((name for name in _CONVERSATION if name in recorded), "messages")
    shape = f"give a list of messages, or an object with {' and '.join(recorded)}"
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnspoolError(f"{source} is not JSON: {error}", hint=shape) from None
    if isinstance(given, dict) and main not in given and "messages" in given:
        given[main] = given.pop("messages")
    fields = {main: given} if isinstance(given, list) else given
    if not isinstance(fields, dict) or not fields:
        raise UnspoolError(f"{source} holds no messages", hint=shape)
    if unknown := fields.keys() - {main, *INSTRUCTIONS}:
        raise UnspoolError(f"{source} has the unknown field `{min(unknown)}`", hint=shape)
    messages = fields.get(main, recorded.get(main))
    if not messages or not isinstance(messages, list | str):
        raise UnspoolError(f"{source} holds no messages", hint=shape)
    apart = next((name for name in INSTRUCTIONS[:2] if name in recorded), None)
    first = messages[0]
    if apart and apart not in fields and isinstance(first, dict) and first.get("role") == "system":
        return {apart: first.get("content"), main: messages[1:]}
    return fields
