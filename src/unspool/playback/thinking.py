"""Claude refuses a thinking block whose prompt has changed since. Where that is a fork's doing, the
block is left out, as the API's own `drop_block` would do.
"""

from __future__ import annotations

from hashlib import blake2b
from typing import Any

from unspool.playback.ledger import Ledger, Prompted
from unspool.playback.matching import canonical
from unspool.providers.anthropic import THINKING, WIRE
from unspool.providers.loose import Json, array, obj

BINDS_THINKING = WIRE.name


class _Prompt:
    """The digest of a prompt, message by message."""

    def __init__(self, body: Json) -> None:
        self._hash = blake2b(digest_size=12)
        for name in ("model", "system", "tools"):
            self._add(body.get(name))

    def add(self, message: Any) -> None:
        self._add(obj(message).get("content"))

    def _add(self, content: Any) -> None:
        """Programs move their `cache_control` from call to call, which changes no prompt."""
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else array(content)
        plain = [{k: v for k, v in obj(each).items() if k != "cache_control"} for each in blocks]
        self._hash.update(canonical(plain))

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()


def note_prompt(ledger: Ledger, asked: Json, answered: Any) -> None:
    """Call it where the reply to the program's request is one that was made for `answered`."""
    digests = []
    for body in (asked, obj(answered)):
        prompt = _Prompt(body)
        for message in array(body.get("messages")):
            prompt.add(message)
        digests.append(prompt.digest)
    ledger.add_once(Prompted(*digests))


def without_stale_thinking(ledger: Ledger, asked: Json, sent: Json, *, is_edited: bool) -> Json:
    """`asked` is the program's request, and `sent` what `--edit` or `--model` has made of it."""
    ledger.refresh()
    known = {fact.asked for fact in ledger.of(Prompted)}
    answered = {fact.answered for fact in ledger.of(Prompted)}
    if not (known or is_edited):
        return sent
    theirs, ours, messages = _Prompt(asked), _Prompt(sent), []
    for message in array(sent.get("messages")):
        is_ours_to_mend = is_edited or theirs.digest in known
        theirs.add(message)
        blocks = array(obj(message).get("content"))
        rest = [block for block in blocks if obj(block).get("type") not in THINKING]
        if is_ours_to_mend and ours.digest not in answered and 0 < len(rest) < len(blocks):
            message = message | {"content": rest}
        ours.add(message)
        messages.append(message)
    return sent | {"messages": messages} if messages else sent
