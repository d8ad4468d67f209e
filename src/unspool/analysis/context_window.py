"""How a model call's input divides among its parts, and what the cache covered.

A provider states only the total and the cached tokens. The parts are estimated from their length.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from unspool.model.messages import Message, Part, Prompt
from unspool.model.runs import Run, Span
from unspool.model.sequences import shared_start
from unspool.model.text import as_text

MOST_PLOTTED = 200
_BYTES_PER_TOKEN = 4
_JSON_BYTES_PER_TOKEN = 3
_TOKENS_PER_MESSAGE = 4
# A total further above the estimate than this holds something that the request does not show.
_WIDEST_RATIO, _SLACK_TOKENS = 1.6, 30
# Estimated tokens, by the part of the window and the tool of a result.
Sizes = dict[tuple[str, str], float]
_HISTORY_KEY, _QUESTION_KEY, _MEDIA_KEY = ("history", ""), ("question", ""), ("media", "")
_MEDIA = ("image", "audio", "file")
_HELD_BY_PROVIDER = ("previous_response_id", "conversation", "cachedContent", "cached_content")
_MOST_TOOLS_NAMED = 3
TITLES = {
    "instructions": "instructions",
    "tools": "tool definitions",
    "history": "history",
    "results": "tool results",
    "question": "latest message",
    "unseen": "not seen as text",
}


@dataclass
class Share:
    """`part` is a key of `TITLES`. Both counts are estimates; `cached` is None if unknown."""

    part: str
    title: str
    tokens: int
    cached: int | None
    remark: str | None = None


@dataclass
class Window:
    """`tokens` is the provider's count if `counted`, or else an estimate; shares add up to it."""

    span: str
    tokens: int
    counted: bool
    cached: int | None
    shares: list[Share]


@dataclass
class Growth:
    """The windows of a run's `calls`; of a long run, an even sample with the largest one."""

    calls: int
    windows: list[Window]


def window_of(span: Span, prompt: Prompt, tally: Tally | None = None) -> Window | None:
    """None where neither the request nor its size was recorded."""
    assert span.call is not None
    usage, sums = span.call.usage, (tally or Tally()).of(prompt.messages)
    definitions = sum(_size(as_text([t.name, t.description, t.parameters])) for t in prompt.tools)
    estimate = definitions + sums.reached[-1]
    total = round(estimate) if usage.input_tokens is None else usage.input_tokens
    if not total:
        return None
    hidden = _why_hidden(prompt, has_media=_MEDIA_KEY in sums.sizes[-1])
    all_seen = not hidden and total <= estimate * _WIDEST_RATIO + _SLACK_TOKENS
    scale = total / estimate if estimate and (all_seen or total < estimate) else 1
    whole = _tokens(sums.up_to(estimate, definitions), scale)
    # A cache holds the start of a prompt.
    start = _tokens(sums.up_to((usage.cached_tokens or 0) / scale, definitions), scale)
    sizes, by_tool, cached = Counter[str](), Counter[str](), Counter[str]()
    for (part, tool), tokens in whole.items():
        sizes[part] += tokens
        by_tool[tool] += tokens if tool else 0
        cached[part] += min(tokens, start.get((part, tool), 0))
    placed = sum(whole.values())
    sizes["unseen"] = total - placed
    # Where the unseen part lies is unknown, and so is which parts a partial cache covered.
    known = usage.cached_tokens is not None and not (sizes["unseen"] and usage.cached_tokens)
    largest = (f"{tool} ~{n:,}" for tool, n in (+by_tool).most_common(_MOST_TOOLS_NAMED))
    remarks = {"results": ", ".join(largest), "unseen": hidden or "added by the provider, perhaps"}
    shares = [
        Share(part, title, sizes[part], cached[part] if known else None, remarks.get(part) or None)
        for part, title in TITLES.items()
        if sizes[part]
    ]
    return Window(span.id, total, usage.input_tokens is not None, usage.cached_tokens, shares)


def growth(run: Run) -> Growth:
    calls = [span for span in run.spans if span.call and span.call.counted]
    plotted = calls
    if len(calls) > MOST_PLOTTED:  # Each prompt holds the whole history, so all take too long.
        step = (len(calls) - 1) / (MOST_PLOTTED - 1)
        chosen = {calls[round(n * step)] for n in range(MOST_PLOTTED)}
        chosen.add(max(calls, key=lambda span: span.totals.input_tokens or 0))
        plotted = [span for span in calls if span in chosen]
    tally = Tally()
    windows = (window_of(span, span.call.prompt, tally) for span in plotted if span.call)
    return Growth(len(calls), [window for window in windows if window])


def _tokens(sizes: Sizes, scale: float) -> dict[tuple[str, str], int]:
    """Rounded so that they add up."""
    ends = [0, *(round(end * scale) for end in accumulate(sizes.values()))]
    return {key: end - start for key, (start, end) in zip(sizes, pairwise(ends), strict=True)}


class _Sums(NamedTuple):
    """The estimated tokens of the first 0, 1, 2 and more messages: in all, and by part."""

    messages: list[Message]
    reached: list[float]
    sizes: list[Sizes]

    def up_to(self, size: float, definitions: float) -> Sizes:
        """Of that much of the prompt, in the order that a model reads it."""
        found = {("tools", ""): min(size, definitions)}
        size = min(max(0.0, size - definitions), self.reached[-1])
        count = bisect_right(self.reached, size) - 1
        found |= self.sizes[count]
        if count < len(self.messages):  # It ends inside this message.
            share = (size - self.reached[count]) / (self.reached[count + 1] - self.reached[count])
            for key, after in self.sizes[count + 1].items():
                found[key] = found.get(key, 0) + share * (after - found.get(key, 0))
        latest_first = range(len(self.messages) - 1, -1, -1)
        at = next((at for at in latest_first if self.messages[at].role == "user"), None)
        if at is not None and size > self.reached[at]:
            before, after = (sizes.get(_HISTORY_KEY, 0) for sizes in self.sizes[at : at + 2])
            question = min(after, found.get(_HISTORY_KEY, 0)) - before
            found |= {_HISTORY_KEY: found.get(_HISTORY_KEY, 0) - question, _QUESTION_KEY: question}
        return found


class Tally:
    """Sizes each message once, where it is given the prompts of a conversation in turn."""

    def __init__(self) -> None:
        self._last = _Sums([], [0.0], [{}])
        self._tools: dict[str | None, str | None] = {}

    def of(self, messages: list[Message]) -> _Sums:
        last = self._last
        count = shared_start(last.messages, messages)
        sums = _Sums(messages, last.reached[: count + 1], last.sizes[: count + 1])
        for message in messages[count:]:
            sizes = dict(sums.sizes[-1])
            for part in message.parts:
                key = self._key_of(message, part)
                size = _part_size(part) + _TOKENS_PER_MESSAGE / len(message.parts)
                sizes[key] = sizes.get(key, 0) + size
                sizes |= {_MEDIA_KEY: 0} if part.is_media else {}
            sums.sizes.append(sizes)
            sums.reached.append(sum(sizes.values()))
        self._last = sums
        return sums

    def _key_of(self, message: Message, part: Part) -> tuple[str, str]:
        if part.type == "tool_call":
            self._tools[part.id] = part.name
        if part.type == "tool_result":
            return "results", part.name or self._tools.get(part.id) or ""
        return ("instructions", "") if message.role == "system" else _HISTORY_KEY


def _part_size(part: Part) -> float:
    if part.type in (*_MEDIA, "other"):
        return 0
    arguments = "" if part.arguments is None else as_text([part.name, part.arguments])
    return _size(part.text or "") + _size(arguments)


def _size(text: str) -> float:
    per_token = _JSON_BYTES_PER_TOKEN if text.startswith(("{", "[")) else _BYTES_PER_TOKEN
    return len(text.encode(errors="replace")) / per_token


def _why_hidden(prompt: Prompt, *, has_media: bool) -> str | None:
    reasons = {
        "the request was not recorded": not prompt.messages,
        "pictures, sound or files": has_media,
        "history kept by the provider": any(map(prompt.settings.get, _HELD_BY_PROVIDER)),
        "the provider's own tools": any(tool.hosted for tool in prompt.tools),
    }
    return "; ".join(reason for reason, holds in reasons.items() if holds) or None
