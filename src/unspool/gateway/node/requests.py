"""One request of a Node program, which sends it by itself. See preload/exchange.cjs."""

from __future__ import annotations

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from unspool.calls.http.changed_calls import changed
from unspool.calls.http.exchanges import Exchange
from unspool.calls.http.model_calls import ModelExchange
from unspool.calls.http.request import Request
from unspool.calls.http.routing import begin
from unspool.calls.network import using
from unspool.calls.outside import Active
from unspool.gateway.node.values import Message
from unspool.gateway.relay import refusal_of
from unspool.gateway.routes import proxy_for
from unspool.model.errors import ReplayMismatchError
from unspool.model.keys import Attr, Info
from unspool.model.mismatch import Mismatch
from unspool.providers.hosts import MODEL_HEADER
from unspool.recorder.current import current
from unspool.values.exceptions import ForeignError

# How each library that has hooks names itself in the user agent of its requests.
_LIBRARIES = {
    "vercel-ai": ("ai-sdk", "the AI SDK"),
    "openai-agents-js": ("Agents/JavaScript", "the OpenAI Agents SDK"),
}


class NodeRequest:
    """Make it `inside` the span that it belongs to."""

    _answer: Any = None

    def __init__(self, message: Message) -> None:
        request = Request(message["method"], message["url"], message["headers"], message["payload"])
        self._change = _change_of(request, message["url"]) if message.get("canChange") else {}
        self._url: str = self._change.get("url") or message["url"]
        self._hooks = message["hooks"]
        if self._change:
            headers = request.headers | self._change["headers"]
            request = Request(request.method, self._url, headers, self._change["body"].encode())
        self._request = request
        request.at_gateway, request.attrs = True, _attrs_for(self._hooks)
        self.exchange: Exchange | None = None if request.uploads_traces else begin(request)
        if isinstance(self.exchange, ModelExchange):
            self._note_missing_hooks(self.exchange)

    def _note_missing_hooks(self, exchange: Exchange) -> None:
        agent = self._request.headers.get("user-agent", "")
        for name, (mark, words) in _LIBRARIES.items():
            if name in self._hooks or not re.search(rf"(?<![\w-]){mark}", agent):
                continue
            if all(span.attrs.get(Attr.FRAMEWORK) != name for span in exchange.span.upwards()):
                exchange.span.run.add_once(Info.UNHOOKED, words)

    def answer(self) -> Any:
        """In a replay, the reply to the program, or a coroutine that gives it."""
        try:
            self._answer = self.exchange and self.exchange.answer()
            if self._answer is None:
                return self._let_through()
            self._check_hooks()
        except (ReplayMismatchError, ConnectionError) as error:
            return self._refuse(error)
        return self._served()

    def _let_through(self) -> Message:
        assert Active.player is not None
        if self.exchange is None:
            using(self._request.hostname, self._request.port)
        else:
            with self.exchange.sending():  # The guard judges any request but a model's.
                pass
        proxy = proxy_for(urlsplit(self._url), os.environ)
        for url in (self._url, *([proxy.geturl()] if proxy else [])):
            Active.player.guard.expect(url)
        return {"live": True, **self._change}

    def _check_hooks(self) -> None:
        """This reply may ask for a tool that was served by a hook which is now missing."""
        assert Active.player is not None
        plan = Active.player.plan
        missing = set(self._answer.recorded(Attr.TOOL_HOOKS) or ()) - set(self._hooks)
        if missing and not (plan.contains or plan.live_tools):
            where = (
                f"the tools of {', '.join(sorted(missing))} could not be hooked as in the "
                "recording, and nothing here can hold them"
            )
            remedy = "use the recorded release, with no bundler; --live-tools lets them run"
            raise Active.player.mismatch(Mismatch("unserved", where, remedy))

    async def _served(self) -> Message:
        answer, exchange = self._answer, self.exchange
        assert exchange is not None
        try:
            await answer.await_turn()
            answer.raise_if_unanswered()
            exchange.respond(answer.status, answer.headers)
            for piece in (pieces := list(answer.pieces())):
                exchange.feed(piece)
        except ForeignError as error:
            exchange.close(error)
            raise
        except ReplayMismatchError as error:
            return self._refuse(error)
        head = {"status": answer.status, "headers": answer.headers}
        return head | {"pieces": pieces, "leftOpen": answer.recorded(Attr.LEFT_OPEN)}

    def _refuse(self, error: BaseException) -> Message:
        """A model's client would retry an exception, and does not retry this status."""
        self._answer = None
        if self.exchange is not None:
            self.exchange.close(error)
        if not isinstance(self.exchange, ModelExchange):
            return {"refused": str(error)}
        headers, body = refusal_of(400, f"the replay cannot answer this call: {error}")
        return {"status": 400, "headers": headers, "pieces": [body]}

    async def finish(self) -> Message:
        """The program wants more than the pieces of a served answer."""
        if self._answer is not None and self.exchange is not None:
            try:
                await self._answer.afinish()
            except (Exception, ReplayMismatchError) as error:
                self.exchange.close(error)
                raise
            self.exchange.close(exhausted=True)
        return {}


def _change_of(request: Request, url: str) -> Message:
    """What a fork sends in its place, under `--model` or `--edit`."""
    is_named = MODEL_HEADER in request.headers

    def content() -> bytes | None:
        return json.dumps(request.value).encode() if is_named else request.content

    if (new := changed(request.method, url, content)) is None:
        return {}
    if not is_named:
        return {"url": new[0], "headers": {}, "body": new[1].decode()}
    body = json.loads(new[1])
    headers = {MODEL_HEADER: body.pop("model")}
    body.pop("stream", None)
    return {"url": new[0], "headers": headers, "body": json.dumps(body)}


def _attrs_for(hooks: list[str]) -> dict[str, Any]:
    """Below a library's span nothing has to be inferred, unless that is a tool's."""
    here = current()
    framework = here and not here.taped and here.attrs.get(Attr.FRAMEWORK)
    return {Attr.TOOL_HOOKS: hooks} | ({Attr.FRAMEWORK: framework} if framework else {})
