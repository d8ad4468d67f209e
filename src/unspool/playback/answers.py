"""What the tape gives back for an HTTP request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from unspool.model.messages import Message, Part, Reply
from unspool.playback.served import Served
from unspool.playback.state import ReplayState
from unspool.playback.tape import Entry
from unspool.providers.framings import SSE, framing_of
from unspool.providers.json_layout import laid_out
from unspool.providers.loose import parsed
from unspool.providers.wire import Frame, Wire
from unspool.store.streams import frames_of


class HttpAnswer(Served):
    """Call `raise_if_unanswered`, send `status` and `headers`, then `pieces`, then `finish`."""

    def __init__(
        self, state: ReplayState, entry: Entry, replacement: str | None, wire: Wire, sent: Any
    ) -> None:
        super().__init__(state, entry, replacement)
        assert entry.attempt is not None
        self._response: dict[str, Any] = {}
        self._frames: list[Frame] | None = None
        if replacement is not None:
            self._write(replacement, wire, sent["body"], sent["path"])
        else:
            for line in entry.attempt.responses:
                self._response |= self._value(line.data)
            if self._response.get("stream"):
                self._frames = self._recorded_frames()
        self._whole = (
            self._frames is None or replacement is not None or any(map(wire.is_last, self._frames))
        )
        self.status: int = self._response.get("status", 0)
        self.headers = dict(self._response.get("headers", {}))

    def wait(self) -> None:
        try:
            self._take_turn()
        finally:
            self._state.order.release(self._entry)

    async def await_turn(self) -> None:
        try:
            await self._await_turn()
        finally:
            self._state.order.release(self._entry)

    @property
    def data(self) -> list[Any]:
        """Its body, or those of its frames."""
        frames = self._frames
        return [self._response.get("body")] if frames is None else [each.data for each in frames]

    def _recorded_frames(self) -> list[Frame]:
        assert self._entry.attempt is not None
        chunks = [
            self._restorer.restore(self._state.tape.value(line.data))
            for line in self._entry.attempt.chunks
        ]
        texts: dict[str, list[str]] = defaultdict(list)
        for chunk in chunks:
            for channel, text in chunk.pop("text", {}).items():
                texts[channel].append(text)
        chunks.append({"text": {channel: "".join(parts) for channel, parts in texts.items()}})
        with suppress(UnicodeError):  # Half of a character; such a stream is served as it is.
            chunks = self._state.matcher.gave(chunks)
        return frames_of(chunks)

    def _write(self, text: str, wire: Wire, request: Any, path: str) -> None:
        body = wire.write_reply(reply_from(text), request)
        streamed = wire.stream_type(request, path)
        kind = streamed or "application/json"
        self._response = {"status": 200, "headers": {"content-type": kind}, "body": body}
        self._frames = wire.write_stream(body) if streamed else None

    def raise_if_unanswered(self) -> None:
        if not self.status:
            raise self._restorer.error(self._response.get("error") or {})

    def pieces(self) -> Iterator[bytes]:
        if self._frames is not None:
            framing = framing_of(self.headers.get("content-type", "")) or SSE
            yield from map(framing.encode, self._frames)
        elif "body" in self._response:
            body = self._restorer.restore(self._response["body"])
            layout = self._response.get("layout")
            text = body if isinstance(body, str | bytes) else laid_out(body, layout)
            yield text.encode(errors="replace") if isinstance(text, str) else text

    def finish(self) -> None:
        if outcome := self._cut_short():
            raise self._state.unanswered(self._entry, outcome)

    async def afinish(self) -> None:
        if outcome := self._cut_short():
            await self._never_answer(outcome)

    def _cut_short(self) -> str | None:
        if error := self._response.get("error"):
            raise self._restorer.error(error)
        if self._response.get("abandoned"):
            return "open" if self._state.tape.interrupted else "cancelled"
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
