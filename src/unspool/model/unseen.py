"""Why a run may have made more model calls than it shows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from unspool.model.flaws import Flaw
from unspool.model.keys import Info
from unspool.model.text import one_line

_TRY_GATEWAY = "try `unspool run --gateway`"
_PAST_GATEWAY = "the gateway sees only clients that read a variable such as OPENAI_BASE_URL"


def unseen_calls(info: dict[str, Any], may_have_calls: bool) -> Iterator[Flaw]:
    """`info` is the header's data. A run that is not over may still make its first call."""
    has_gateway = bool(info.get(Info.GATEWAY))
    advice = _PAST_GATEWAY if has_gateway else _TRY_GATEWAY
    programs = _names(info.get(Info.PROGRAMS))
    if hosts := _names(info.get(Info.UNSEEN_HOSTS)):
        cause = f"the program reached {hosts} past unspool's hooks"
    elif may_have_calls:
        return
    elif programs:
        cause = f"none was seen, and the program started {programs}"
    elif Info.COMMAND in info and Info.PYTHON not in info and not info.get(Info.REPLAY_OF):
        cause = "none was seen, and the command started no Python that unspool could attach to"
    else:
        return
    yield Flaw("unseen_calls", f"model calls may be missing: {cause}; {advice}")


def _names(noted: Any) -> str:
    return one_line(", ".join(map(str, noted)), 120) if isinstance(noted, list) else ""
