"""`--model` and `--edit`: change a model call on its way out, whatever client has made it."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import msgspec

from unspool.playback.ledger import Forked, Used
from unspool.playback.state import ReplayState
from unspool.playback.tape import Entry, model_request
from unspool.providers import wire_for
from unspool.providers.loose import parsed
from unspool.providers.wire import Wire

# A `--model` that names no old one leaves these alone.
_NO_CONVERSATION = ("embeddings", "speech", "transcription", "images")


def new_model(swaps: dict[str, str], wire: Wire, body: dict[str, Any], path: str) -> str | None:
    """The model that this call should go to in place of its own, if any."""
    old = _model_of(wire, body, path)
    if not swaps or old is None or old in swaps.values():
        return None
    converses = not wire.name.endswith(_NO_CONVERSATION) and "embed" not in f"{old}{path}".lower()
    return swaps.get(old) or (swaps.get("") if converses else None)


def _model_of(wire: Wire, body: dict[str, Any], path: str) -> str | None:
    named = body.get("model")
    return named if isinstance(named, str) else wire.read_request(body, path).model


def rewritten(state: ReplayState, url: str, content: bytes) -> tuple[str, bytes] | None:
    """The address and body to send in place of those of a POST. None leaves it as it is."""
    parts, body = urlsplit(url), parsed(content.decode(errors="replace"))
    path = unquote(parts.path)
    if not isinstance(body, dict) or (wire := wire_for(path, body)) is None:
        return None
    changed = body | _edit_for(state, body)
    if new := new_model(state.plan.models, wire, body, path):
        old = re.escape(_model_of(wire, body, path) or "")
        moved = re.sub(rf"(?<=/){old}(?=[/:])", lambda _: new, path, count=1)
        url = url if moved == path else parts._replace(path=quote(moved, safe="/:")).geturl()
        changed |= {"model": new} if "model" in body else {}
    elif changed == body:
        return None
    kept = {name: value for name, value in changed.items() if value is not None or name in body}
    return url, msgspec.json.encode(kept)


def _edit_for(state: ReplayState, body: dict[str, Any]) -> dict[str, Any]:
    if not state.plan.edits:
        return {}
    request = model_request(body)
    with state.ledger.locked():
        calls = (entry for entry in state.tape.entries if entry.kind == "model")
        equal = [entry for entry in calls if state.matcher.same(state.tape.request(entry), request)]
        unused = (entry for entry in equal if entry.number not in state.ledger.used)
        # A client that tries again sends the same once more.
        entry: Entry | None = next(unused, equal[-1] if equal else None)
        if entry is None or entry.record is None or entry.record.id not in state.plan.edits:
            return {}
        state.ledger.add_once(Forked(entry.label))
        for attempt in (each for each in equal if each.record is entry.record):
            state.ledger.add(Used(attempt.number))
    with open(state.plan.edits[entry.record.id], "rb") as file:
        return msgspec.json.decode(file.read(), type=dict)
