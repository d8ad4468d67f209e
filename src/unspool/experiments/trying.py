"""Send a recorded request with the user's changes, and group the replies by what they decide."""

from __future__ import annotations

import json
from collections.abc import Mapping

from unspool.analysis.facts import reply_of
from unspool.experiments.account import Account, StoppedError
from unspool.experiments.decisions import decided_in, said_in
from unspool.experiments.request import Request
from unspool.experiments.sending import Sender
from unspool.experiments.texts import Text, texts_in, with_texts
from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply
from unspool.model.runs import Span
from unspool.model.tried import Alike, Tried
from unspool.providers.loose import Json, parsed
from unspool.values.masking.masker import masker_for

MOST_TIMES = 20


def editable_texts(body: Json) -> list[Text]:
    return [text for text in texts_in(body) if text.value.strip()]


def changed(body: Json, texts: Mapping[Text, str]) -> Json:
    for text, value in texts.items():
        if text.is_object and not isinstance(parsed(value), dict):
            raise UnspoolError(f"{text.where} must stay a JSON object")
    return with_texts(body, texts)


def body_from(text: str) -> Json:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnspoolError(f"the request is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise UnspoolError("the request must be a JSON object")
    return body


def try_changed(request: Request, span: Span, times: int, account: Account) -> Tried:
    if not 1 <= times <= MOST_TIMES:
        raise UnspoolError(f"a request is sent 1 to {MOST_TIMES} times")
    replies: dict[int, Reply] = {}
    stopped = None
    try:
        Sender(request, account).send([request.body] * times, replies.__setitem__)
    except StoppedError as error:
        stopped = error.message
    recorded, mask = decided_in(reply_of(span))[0], masker_for(account.settings).mask
    groups: dict[object, Alike] = {}
    for _, reply in sorted(replies.items()):
        alike, words = decided_in(reply)
        if recorded is None and alike is None:
            alike = _plain_text(reply)
        is_same = alike == (recorded or _plain_text(reply_of(span)))
        group = Alike("a text, and no call" if alike is None else mask(words), is_same)
        groups.setdefault(alike, group).replies.append(reply.messages)
    ranked = sorted(groups.values(), key=lambda group: -len(group.replies))
    return Tried(ranked, account.calls, account.cost_usd, stopped, request.notes)


def _plain_text(reply: Reply) -> str:
    return " ".join(said_in(reply).casefold().split())
