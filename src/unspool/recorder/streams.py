"""Write a model's stream compactly: each frame shape once, and the texts joined and masked."""

from __future__ import annotations

import os
import time
from _thread import RLock, allocate_lock, start_new_thread
from functools import reduce
from operator import getitem
from typing import Any

from unspool.providers.wire import Frame, Wire
from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan
from unspool.store.streams import IN_ORDER, SEQUENCE, placed
from unspool.values.masking.growing import GrowingText

FLUSH_S = 0.05
_PADDING = "obfuscation"  # Random filler, as long as the text itself.


class StreamWriter:
    """Frames in, `chunk` lines out, at most `FLUSH_S` later even if the stream then stalls."""

    def __init__(self, span: OpenSpan, wire: Wire, requested: float) -> None:
        self.first_token_s: float | None = None
        self._span, self._wire, self._requested = span, wire, requested
        self._lock = RLock()
        self._count = 0
        self._numbers: dict[int, int] = {}
        self._texts: dict[str, GrowingText] = {}
        self._pending: dict[str, Any] = {}

    def add(self, frame: Frame) -> None:
        with self._lock:
            data, places, lengths = frame.data, [], []
            for channel, path in self._wire.deltas(data):
                piece, data = reduce(getitem, path, data), placed(data, path, "")
                if piece and channel != _PADDING:
                    self._text(channel).add(piece)
                    places.append([channel, list(path)])
                    lengths.append(len(piece))
            if isinstance(data, dict) and data.get(SEQUENCE) == self._count:
                data = {**data, SEQUENCE: IN_ORDER}
            self._count += 1
            if lengths and self.first_token_s is None:
                self.first_token_s = round(self._span.run.now() - self._requested, 6)
                self._pending["first_token_s"] = self.first_token_s
            self._add_frame([frame.event, data, places], lengths)
        _Flusher.watch(self)

    def _text(self, channel: str) -> GrowingText:
        if channel not in self._texts:
            self._texts[channel] = GrowingText(self._span.run.composer.masker)
        return self._texts[channel]

    def _add_frame(self, shape: list[Any], lengths: list[int]) -> None:
        key = hash(repr(shape))
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers)
            self._pending.setdefault("shapes", []).append(shape)
        number, frames = self._numbers[key], self._pending.setdefault("frames", [])
        if lengths and frames and frames[-1][0] == number:
            frames[-1] += lengths
        else:
            frames.append([number, *lengths])

    def flush(self, *, final: bool = False) -> None:
        with self._lock:
            data, self._pending = self._pending, {}
            with shielded("masking a stream"):
                texts = {channel: text.take(final=final) for channel, text in self._texts.items()}
                if any(texts.values()):
                    data["text"] = {channel: text for channel, text in texts.items() if text}
            if data:
                self._span.write("chunk", data=data)


class _Flusher:
    """One thread, alive only while some stream has something to write."""

    waiting: set[StreamWriter] = set()  # noqa: RUF012
    running = allocate_lock()

    @classmethod
    def watch(cls, writer: StreamWriter) -> None:
        cls.waiting.add(writer)
        if cls.running.acquire(blocking=False):
            # Not `threading`: the program counts and joins the threads that it can see.
            start_new_thread(cls._run, ())

    @classmethod
    def _run(cls) -> None:
        while True:
            time.sleep(FLUSH_S)
            if not cls.waiting:
                cls.running.release()
                if not cls.waiting or not cls.running.acquire(blocking=False):
                    return
            for writer in list(cls.waiting):
                cls.waiting.discard(writer)
                writer.flush()

    @classmethod
    def reset(cls) -> None:
        cls.waiting, cls.running = set(), allocate_lock()


os.register_at_fork(after_in_child=_Flusher.reset)
