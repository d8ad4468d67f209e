"""What a wire format must provide. Its functions take whatever JSON a server really sent."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from unspool.model.messages import Part, Prompt, Reply

Path = tuple[str | int, ...]


class Frame(NamedTuple):
    """One server-sent event. `data` is decoded JSON, or text where it is none (`[DONE]`)."""

    event: str | None
    data: Any


class Wire(NamedTuple):
    """One model API.

    - `handles(path)`: whether a POST to this URL path is a call of this API.
    - `read_request(body, path)`: the prompt. Some APIs name the model in the path.
    - `tool_results(body)`: the `tool_result` parts after the last assistant turn. It reads from
      the end, so that a long conversation is not parsed once per call.
    - `read_response(body)`, `read_stream(frames)`: the reply; a stream may stop anywhere.
    - `deltas(data)`: the growing texts in one frame, as (channel, path to the string). Pieces of
      one text share a channel; they are joined, and masked across their borders.
    - `is_last(frame)`: whether the reply is complete with this frame.
    - `write_reply(reply, request)`: a response body that says `reply`, for `replay --set`.
    - `write_stream(body)`: the frames that deliver such a body.
    """

    name: str
    provider: str
    handles: Callable[[str], bool]
    read_request: Callable[[Any, str], Prompt]
    tool_results: Callable[[Any], list[Part]]
    read_response: Callable[[Any], Reply]
    read_stream: Callable[[Iterable[Frame]], Reply]
    deltas: Callable[[Any], list[tuple[str, Path]]]
    is_last: Callable[[Frame], bool]
    write_reply: Callable[[Reply, Any], Any]
    write_stream: Callable[[Any], list[Frame]]
