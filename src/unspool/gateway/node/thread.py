"""What one Node thread reports, as lines of its run. An `_on_` method takes each message."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from unspool.calls import files, network
from unspool.calls.http import unseen
from unspool.calls.http.gateway_link import launchers_link
from unspool.calls.outside import Active, replaying
from unspool.calls.places import Place
from unspool.gateway.beside import noted
from unspool.gateway.node.requests import NodeRequest
from unspool.gateway.node.tools import ToolCall
from unspool.gateway.node.values import Message, described, error_from
from unspool.hooks.turns import Turns
from unspool.model.commands import program_of
from unspool.model.errors import ReplayMismatchError
from unspool.model.keys import Attr, Info
from unspool.recorder import printed, process
from unspool.recorder.branches import on_a_branch_of_its_own
from unspool.recorder.current import current, inside
from unspool.recorder.faults import warn_once
from unspool.recorder.spans import UNSET, OpenSpan, in_tool, root_of
from unspool.recorder.start import start
from unspool.recorder.surroundings import note_late_keys
from unspool.this_process import State
from unspool.values.masking.dotenv import files_nearby, secrets_in
from unspool.values.masking.environment import argument_secrets, environment_secrets
from unspool.values.masking.masker import add_secrets


class NodeThread:
    """`spans` are the open ones of all threads, and `tell` sends the preload a word of advice."""

    def __init__(self, spans: dict[str, OpenSpan], tell: Callable[[Message], None]) -> None:
        self._spans, self._tell = spans, tell
        self._root: OpenSpan | None = None
        self._own: dict[str, Turns | ToolCall | None] = {}
        self._requests: dict[str, NodeRequest] = {}
        self._variables: list[str] = []
        self._name, self._calls = "", 0
        self._ending = "interrupted"  # Of the spans that it leaves open.

    def handle(self, message: Message) -> Any:
        """Gives the reply to a question, or a coroutine that gives it."""
        with inside(self._spans.get(message.get("parent", ""), self._root)):
            if message["type"] in ("tool", "request") and (here := current()):
                # Node does not say which promise waited for which.
                self._calls += not in_tool(here)  # A replay makes none of those.
                on_a_branch_of_its_own(here.run, f"{self._name} {self._calls}")
            return getattr(self, f"_on_{message['type']}")(message)

    def end(self) -> None:
        """The thread is gone, with whatever it had begun."""
        for id, request in list(self._requests.items()):
            if request.exchange is not None and not request.exchange.span.ended:
                request.exchange.span.update(attrs={Attr.LEFT_OPEN: True})
            self._on_close({"id": id})
        for id in reversed(list(self._own)):
            self._on_end({"id": id, "status": self._ending})
        if self._root is not None:
            printed.write_the_rest(self._root.run)
            # So the launcher learns of its secrets, which may be in the files that it has changed.
            files.look(self._root, at_exit=bool(self._variables))
            if self._root.run.has_private and self._root.run.settings.output:
                self._root.run.add_info({Info.OUTPUT: "unseen"})

    def _on_hello(self, message: Message) -> None:
        argv, address, link = message["argv"], message["address"], launchers_link()
        self._name = message["thread"]
        add_secrets(argument_secrets(argv))
        for folder in {message["cwd"], *map(os.path.dirname, argv[1:2])}:
            add_secrets(secrets_in(files_nearby(folder)))
        if (root := process.inherited()) is None or link is None:
            return
        if Info.VERSIONS not in root.run.noted:
            root.run.noted[Info.VERSIONS] = []
            root.run.add_info({Info.VERSIONS: {"node": message["version"]}, **noted(link)})
        if (span := self._spans.get(address["span"])) is None:
            span = root_of(root.run, address["private"])  # It stands in for a span of Python's.
            span.id, span.outer_lane = address["span"], address["lane"]
            span.taped, span.live = address["taped"], address["live"]
        self._root = span

    def _on_exit(self, message: Message) -> None:
        self._ending = "interrupted" if message.get("code") else "cancelled"

    def _on_variables(self, message: Message) -> None:
        add_secrets(environment_secrets(message["variables"]))
        self._variables = list(message["variables"])

    def _on_seed(self, message: Message) -> None:
        if self._root is not None:
            self._root.run.add_info({Info.SEEDS: [[self._name, message["seed"]]]})

    def _on_fault(self, message: Message) -> None:
        # Only its type, since its text may quote unmasked content.
        brief = f"{message['name']}; UNSPOOL_DEBUG=1 shows where"
        cause = message["stack"] if State.debug else brief
        warn_once(f"failed inside a Node program; the program is unaffected ({cause})")

    def _on_start(self, message: Message) -> OpenSpan | None:
        id, kind, input = message["id"], message["kind"], message.get("input", UNSET)
        attrs = {name: value for name, value in message["attrs"].items() if value}
        span = start(kind, str(message["name"]), input, attrs, id=id)
        if span is not None:
            self._spans[id], self._own[id] = span, Turns(span) if message.get("turns") else None
        return span

    def _on_note(self, message: Message) -> None:
        if span := self._spans.get(message["id"]):
            span.note(message["kind"], message["data"])

    def _on_end(self, message: Message) -> None:
        if (span := self._spans.pop(message["id"], None)) is None:
            return
        error = described(message["error"]) if "error" in message else None
        if isinstance(turns := self._own.pop(span.id), Turns):
            turns.end(error, message.get("status"))
        span.end(message.get("output", UNSET), error, message.get("status"), message.get("attrs"))

    def _on_tool(self, message: Message) -> Any:
        if (span := self._on_start(message)) is None:
            return None
        call = self._own[span.id] = ToolCall(
            span, message.get("context"), message.get("contextId", "")
        )
        return call.begin()

    def _on_tool_end(self, message: Message) -> None:
        self._spans.pop(message["id"], None)
        if isinstance(call := self._own.pop(message["id"], None), ToolCall):
            call.finish(message, (own for own in self._own.values() if isinstance(own, ToolCall)))

    def _on_look(self, message: Message) -> None:
        files.look(self._root, since=time.time())

    def _on_expired(self, message: Message) -> None:
        """The program has stopped waiting for a tool, and a replay must not answer it sooner."""
        if span := self._spans.get(message["id"]):
            span.run.add_info({Info.EXPIRIES: [span.run.now()]})
            if "Timeout" in (reason := described(message.get("reason")))["type"]:
                failure = {name: reason[name] for name in ("type", "message")}
                span.update(attrs={Attr.REPORTED_ERROR: failure})

    def _on_request(self, message: Message) -> Any:
        request = self._requests[message["id"]] = NodeRequest(message)
        if request.exchange is not None:
            note_late_keys(request.exchange.span.run, self._variables)
        if Active.player is not None:
            return request.answer()
        if request.exchange is None or not request.exchange.keeps_body:
            self._tell({"unwanted": message["id"]})
        return None

    def _on_response(self, message: Message) -> None:
        if exchange := self._requests[message["id"]].exchange:
            exchange.respond(message["status"], message["headers"], decoded=message["decoded"])

    def _on_data(self, message: Message) -> None:
        if exchange := self._requests[message["id"]].exchange:
            try:
                exchange.feed(message["payload"])
            except ReplayMismatchError as error:  # A replay holds this piece back.
                exchange.close(error)
                raise

    def _on_finish(self, message: Message) -> Any:
        return self._requests[message["id"]].finish()

    def _on_close(self, message: Message) -> None:
        if exchange := self._requests.pop(message["id"]).exchange:
            error = (
                error_from(message["thrown"], exchange.span.run) if "thrown" in message else None
            )
            exchange.close(error, exhausted=bool(message.get("exhausted")))

    def _on_print(self, message: Message) -> None:
        if "text" in message:
            printed.keep(message["text"])
        elif self._root is not None and printed.is_kept(self._root.run):
            self._root.run.add_info({Info.OUTPUT: "cut"})

    def _on_spawn(self, message: Message) -> None:
        command, here = message["command"], current()
        unseen.note_program(name := program_of(command), command)
        if Active.player and replaying() and here is not None:
            Active.player.note_child(command, name, 0, message["prints"], "Node started it")

    def _on_listen(self, message: Message) -> None:
        network.listening(0, Place("127.0.0.1", message["port"]))

    def _on_reach(self, message: Message) -> None:
        unseen.reaching(message["host"], message.get("port"))
