"""What the tape gives back for one call: a tool's result, or a model's HTTP response."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from unspool.model.messages import Message, Part, Reply
from unspool.model.runs import SHORT_ID
from unspool.playback.mismatches import label_of
from unspool.playback.restore import put_back, restore, restore_error
from unspool.playback.shaping import as_returned_by, shaped_like
from unspool.playback.tape import Entry
from unspool.providers import sse
from unspool.providers.loose import parsed
from unspool.providers.wire import Frame, Wire
from unspool.store.streams import frames_of

if TYPE_CHECKING:
    from unspool.playback.player import Player

_CANCEL_SLACK_S = 5.0


class _Served:
    def __init__(self, player: Player, entry: Entry, replacement: str | None) -> None:
        self._player, self._entry, self._replacement = player, entry, replacement
        self._outcome = "answered" if replacement is not None else entry.outcome

    def _value(self, raw: msgspec.Raw) -> Any:
        return self._player.matcher.gave(self._player.tape.value(raw))

    def wait(self) -> None:
        self._player.order.wait(self._entry)
        if self._outcome != "answered":
            raise self._player.unanswered(self._entry, self._outcome)

    async def await_turn(self) -> None:
        await self._player.order.await_turn(self._entry)
        if self._outcome != "answered":
            await self._never_answer(self._outcome)

    async def _never_answer(self, outcome: str) -> None:
        """The program cancelled this call, so it gets the chance to do that again."""
        import asyncio

        if outcome == "cancelled":
            await asyncio.sleep(min(self._entry.ended - self._entry.started, 600) + _CANCEL_SLACK_S)
        raise self._player.unanswered(self._entry, outcome)


class Answer(_Served):
    """Of a tool, a retriever or a read. `function` is the tool's own, where that is known."""

    function: Any = None

    def give(self, context: Any) -> Any:
        entry, player = self._entry, self._player
        attrs = entry.record.attrs if entry.record and not entry.read else {}
        if context is not None and "context" in attrs and self._applies_its_context():
            put_back(context, player.matcher.gave(attrs["context"]), player.is_unchanged)
        if self._replacement is None and (error := self._error(attrs)):
            raise restore_error(error)
        return self._output()

    def _applies_its_context(self) -> bool:
        """In a fork, a tool that left the context alone must not undo what live tools did to it."""
        entry, player = self._entry, self._player
        if not player.plan.is_fork or entry.record is None:
            return True
        if not player.tape.changed_context(entry.record):
            return False
        if self._replacement is not None or player.forked:
            player.warn(
                f"{label_of(entry)} leaves the run context as it did in the recording; "
                f"--from {entry.record.id[:SHORT_ID]} would run it for real"
            )
        return True

    def items(self) -> Iterator[Any]:
        self.wait()
        yield from self._output() or ()
        if self._replacement is None and (error := self._error({})):
            raise restore_error(error)

    def _error(self, attrs: dict[str, Any]) -> Any:
        entry = self._entry
        line = entry.read or (entry.record and entry.record.end)
        return attrs.get("raised") or (line and self._value(line.error))

    def _output(self) -> Any:
        source = self._entry.read or self._entry.record
        assert source is not None
        recorded = self._value(source.output)
        if self._replacement is None:
            return restore(recorded)
        example = self._result_of_another_call() if recorded is None else recorded
        if isinstance(example, str):
            return self._replacement
        given = parsed(self._replacement)
        if example is None:
            return as_returned_by(self.function, given)
        return restore(shaped_like(given, example, keep_rest=recorded is not None))

    def _result_of_another_call(self) -> Any:
        tape, name = self._player.tape, self._entry.name
        calls = (e.record for e in tape.entries if e.record and (e.kind, e.name) == ("tool", name))
        return next(filter(None, (tape.value(call.output) for call in calls)), None)


class HttpAnswer(_Served):
    """Call `raise_if_unanswered`, send `status` and `headers`, then `pieces`, then `finish`."""

    def __init__(
        self, player: Player, entry: Entry, replacement: str | None, wire: Wire, body: Any
    ) -> None:
        super().__init__(player, entry, replacement)
        assert entry.attempt is not None
        self._response: dict[str, Any] = {}
        self._frames: list[Frame] | None = None
        if replacement is not None:
            self._write(replacement, wire, body)
        else:
            for line in entry.attempt.responses:
                self._response |= self._value(line.data)
            if self._response.get("stream"):
                self._frames = self._recorded_frames()
        self._whole = (
            self._frames is None or replacement is not None or any(map(wire.is_last, self._frames))
        )
        self.status: int = self._response.get("status", 0)
        # A client would wait as long as these say.
        waits = ("retry-after", "retry-after-ms")
        self.headers = {
            k: v for k, v in self._response.get("headers", {}).items() if k not in waits
        }

    def _recorded_frames(self) -> list[Frame]:
        assert self._entry.attempt is not None
        chunks = [
            restore(self._player.tape.value(line.data)) for line in self._entry.attempt.chunks
        ]
        texts: dict[str, list[str]] = defaultdict(list)
        for chunk in chunks:
            for channel, text in chunk.pop("text", {}).items():
                texts[channel].append(text)
        chunks.append({"text": {channel: "".join(parts) for channel, parts in texts.items()}})
        with suppress(UnicodeError):  # Half of a character; such a stream is served as it is.
            chunks = self._player.matcher.gave(chunks)
        return frames_of(chunks)

    def _write(self, text: str, wire: Wire, request: Any) -> None:
        body = wire.write_reply(reply_from(text), request)
        assert self._entry.attempt is not None
        streamed = request.get("stream") or "stream" in self._entry.name.lower()
        kind = "text/event-stream" if streamed else "application/json"
        self._response = {"status": 200, "headers": {"content-type": kind}, "body": body}
        self._frames = wire.write_stream(body) if streamed else None

    def raise_if_unanswered(self) -> None:
        if not self.status:
            raise restore_error(self._response.get("error") or {})

    def pieces(self) -> Iterator[bytes]:
        if self._frames is not None:
            yield from map(sse.encode, self._frames)
        elif "body" in self._response:
            body = restore(self._response["body"])
            yield (
                body.encode(errors="replace")
                if isinstance(body, str)
                else json.dumps(body).encode()
            )

    def finish(self) -> None:
        if outcome := self._cut_short():
            raise self._player.unanswered(self._entry, outcome)

    async def afinish(self) -> None:
        if outcome := self._cut_short():
            await self._never_answer(outcome)

    def _cut_short(self) -> str | None:
        if error := self._response.get("error"):
            raise restore_error(error)
        if self._response.get("abandoned"):
            return "open" if self._player.tape.interrupted else "cancelled"
        record = self._entry.record
        return "open" if not self._whole and record is not None and record.end is None else None


def reply_from(text: str) -> Reply:
    """Text, or JSON with `tool_calls`: `{"text": ..., "tool_calls": [{"name", "arguments"}]}`."""
    given = parsed(text)
    if not isinstance(given, dict) or not isinstance(given.get("tool_calls"), list):
        return Reply(messages=[Message("assistant", [Part("text", text)])], finish_reason="stop")
    parts = [Part("text", str(given["text"]))] if given.get("text") else []
    for number, call in enumerate(given["tool_calls"]):
        id = call.get("id") or f"call_set_{abs(hash(text)) % 10**8}_{number}"
        parts.append(
            Part("tool_call", id=id, name=call["name"], arguments=call.get("arguments", {}))
        )
    return Reply(messages=[Message("assistant", parts)], finish_reason="tool_calls")
