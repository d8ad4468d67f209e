"""`@tool`: record a plain function as a tool, and serve its result in a replay."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any, TypeVar, overload

from unspool.model.errors import UnspoolError
from unspool.playback import boundary, generators
from unspool.recorder.current import current
from unspool.recorder.decorators import argument_namer, name_of, recording, style_of
from unspool.recorder.masking.masker import tool_fields
from unspool.recorder.spans import OpenSpan, start

F = TypeVar("F", bound=Callable[..., Any])
IS_TOOL = "__unspool_tool__"


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    function: str | None = None,
    /,
    *,
    name: str | None = None,
    redact: Iterable[str] = (),
    replay: str = "tape",
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    redact: Iterable[str] = (),
    replay: str = "tape",
) -> Any:
    """Record each call as a tool. A replay serves its result, unless `replay="run"`.

    Fields named in `redact` are masked at any depth, and so are their values where they come back.
    """
    if replay not in ("tape", "run"):
        raise UnspoolError(f"`{replay}` is no way to replay a tool", hint='use "tape" or "run"')
    tool_fields.update([redact] if isinstance(redact, str) else redact)
    if not callable(function):
        return partial(tool, name=name or function, replay=replay)
    label, arguments, style = (
        name or name_of(function),
        argument_namer(function),
        style_of(function),
    )

    attrs = {"rerun": True} if replay == "run" else None

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> OpenSpan | None:
        here = current()
        if here and here.kind == "tool" and here.name == label and "framework" in here.attrs:
            return None  # A framework's own span already stands for this call.
        if span := start("tool", label, arguments(args, kwargs), attrs):
            span.memo["function"] = function
        return span

    def call(*args: Any, **kwargs: Any) -> Any:
        return boundary.call(begin(args, kwargs), partial(function, *args, **kwargs))

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await boundary.acall(begin(args, kwargs), partial(function, *args, **kwargs))

    if replay == "run":
        wrapper = recording(function, begin)
    elif style in ("function", "coroutine"):
        wrapper = wraps(function)(call if style == "function" else acall)
    else:
        wrapper = recording(generators.served(function, style), generators.marking(begin))
    setattr(wrapper, IS_TOOL, replay)
    return wrapper
