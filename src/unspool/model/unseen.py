"""Why a run may have made more model calls than it shows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool.model.flaws import Flaw
from unspool.model.keys import Info, had_hooks, had_preload
from unspool.model.text import one_line

_TRY_GATEWAY = "try `unspool run --gateway`"
_PAST_GATEWAY = "the gateway sees only clients that read a variable such as OPENAI_BASE_URL"
_PAST_PRELOAD = "in Node it sees fetch, http and https, and no websocket and no HTTP/2"


def unseen_calls(info: dict[str, Any], may_have_calls: bool) -> Iterator[Flaw]:
    """`info` is the header's data. A run that is not over may still make its first call."""
    has_gateway = info.get(Info.GATEWAY) is True
    advice = _PAST_GATEWAY if has_gateway else _TRY_GATEWAY
    programs = _names(info.get(Info.PROGRAMS))
    if libraries := _names(info.get(Info.UNHOOKED)):
        cause = f"{libraries} is bundled, or is a release that unspool does not know"
        yield Flaw("unhooked", f"agents and tools are inferred, and no tool is served: {cause}")
    if info.get(Info.GATEWAY_FAILED):
        cause, advice = "the gateway ended before the program did", "record it again"
    elif hosts := _names(info.get(Info.UNSEEN_HOSTS)):
        cause = f"the program reached {hosts} past unspool's hooks"
        advice = _PAST_PRELOAD if had_preload(info) and not programs else advice
    elif may_have_calls:
        return
    elif programs:
        cause = f"none was seen, and the program started {programs}"
    elif Info.COMMAND in info and not had_hooks(info) and not info.get(Info.REPLAY_OF):
        cause = "none was seen, and the command started no Python or Node that unspool can watch"
    else:
        return
    yield Flaw("unseen_calls", f"model calls may be missing: {cause}; {advice}")


def _names(noted: Any) -> str:
    return one_line(", ".join(map(str, noted)), 120) if isinstance(noted, list) else ""
