"""Keep a generator's items as they were when it yielded them."""

from __future__ import annotations

from typing import Any

from unspool.recorder.faults import shielded
from unspool.recorder.spans import OpenSpan
from unspool.values.encode import LEFT_OUT, MAX_VALUE_SIZE, Detail, Encoded

MAX_KEPT_ITEMS = 10_000


class KeptItems:
    def __init__(self, span: OpenSpan) -> None:
        self.items: list[Any] = []
        self._span, self._room = span, MAX_VALUE_SIZE
        self._keeps = not span.private and span.run.settings.content

    def add(self, item: Any) -> None:
        if not self._keeps:
            return
        kept: Any = LEFT_OUT
        if len(self.items) < MAX_KEPT_ITEMS and self._room > 0:
            with shielded("recording a generator's item"):
                detail = Detail.DESCRIBED if self._span.taped else Detail.SHOWN
                kept = Encoded(item, self._span.run.composer.masker, detail, self._room)
                self._room -= kept.size
        self._keeps = kept is not LEFT_OUT and not kept.was_cut
        self.items.append(kept)
