"""Rebuild the frames of a stream from its `chunk` lines."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from unspool.providers.wire import Frame

# A frame's `sequence_number` is stored as this where it is simply the frame's position.
SEQUENCE, IN_ORDER = "sequence_number", "position"


def frames_of(chunks: list[dict[str, Any]], *, joined: bool = False) -> list[Frame]:
    """With `joined`, neighbours of one shape become one frame, which is enough for reading."""
    shapes = [shape for chunk in chunks for shape in chunk.get("shapes", ())]
    pieces: dict[str, list[str]] = defaultdict(list)
    for chunk in chunks:
        for channel, text in chunk.get("text", {}).items():
            pieces[channel].append(str(text))
    texts = {channel: "".join(parts) for channel, parts in pieces.items()}

    plan: list[tuple[Any, list[int]]] = []
    for number, *lengths in (entry for chunk in chunks for entry in chunk.get("frames", ())):
        width = len(shapes[number][2])
        rows = [lengths[at : at + width] for at in range(0, len(lengths), width or 1)] or [[]]
        if joined:
            rows = [[sum(column) for column in zip(*rows, strict=True)]]
        plan += [(shapes[number], row) for row in rows]

    # A mask changes a text's length, so its last piece takes whatever is left.
    left = Counter(channel for shape, _ in plan for channel, _ in shape[2])
    done: Counter[str] = Counter()
    frames = []
    for position, ((event, data, places), lengths) in enumerate(plan):
        for (channel, path), length in zip(places, lengths, strict=True):
            left[channel] -= 1
            start, done[channel] = done[channel], done[channel] + length
            end = done[channel] if left[channel] else None
            data = placed(data, path, texts.get(channel, "")[start:end])
        if isinstance(data, dict) and data.get(SEQUENCE) == IN_ORDER:
            data = {**data, SEQUENCE: position}
        frames.append(Frame(event, data))
    return frames


def placed(data: Any, path: Any, text: str) -> Any:
    """A copy of `data` with `text` at `path`, sharing all else."""
    if not path:
        return text
    copy = data.copy()
    copy[path[0]] = placed(data[path[0]], path[1:], text)
    return copy
