"""What a run says of the user's own rules, so that whatever is made from it is masked by them too.

A function is code, which no run file may choose, and a pattern may spell out the very name that it
hides. Of those, the run says only that there were some.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from unspool.model.errors import UnspoolError
from unspool.model.keys import Info
from unspool.settings import PREFIX, Settings, changed, stricter

_LISTS = (Info.REDACT, Info.REDACT_FIELDS, Info.REDACT_PATTERNS)
_ANY_OF_MANY = r"\\[dwS]|\[\^|\[[^\]]*\w-\w|(?<!\\)\.[*+{]"


def stated_rules(settings: Settings) -> dict[str, Any]:
    """For the run's header."""
    shapes = [pattern for pattern in settings.redact_patterns if _is_shape(pattern)]
    unstated = ["redact_function"] if settings.redact_function else []
    if len(shapes) < len(settings.redact_patterns):
        unstated.append(Info.REDACT_PATTERNS)
    rules = {
        Info.REDACT: list(settings.redact),
        Info.REDACT_FIELDS: list(settings.redact_fields),
        Info.REDACT_PATTERNS: shapes,
        Info.UNSTATED_RULES: unstated,
    }
    found: dict[str, Any] = {name: value for name, value in rules.items() if value}
    return found if settings.files else found | {Info.FILES: False}


def with_rules_of(info: Mapping[str, Any], own: Settings) -> Settings:
    """`own`, with the rules that a run states."""
    stated = {name: _texts(info, name) for name in _LISTS}
    stated[Info.REDACT_PATTERNS] = list(filter(_is_whole, stated[Info.REDACT_PATTERNS]))
    return stricter(own, changed(Settings(), files=info.get(Info.FILES) is not False, **stated))


def adds_rules(info: Mapping[str, Any], own: Settings) -> bool:
    """Whether `own` has a rule that the run was not masked by."""
    now, then = stated_rules(own), {name: _texts(info, name) for name in _LISTS}
    then[Info.UNSTATED_RULES] = _texts(info, Info.UNSTATED_RULES)
    is_new = any(set(now.get(name, ())) - set(stated) for name, stated in then.items())
    return is_new or (not own.files and info.get(Info.FILES) is not False)


def check_rules(info: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raises if the run had a rule that it does not state, and `now` states none of its kind."""
    had = _texts(info, Info.UNSTATED_RULES)
    has = _texts(now, Info.UNSTATED_RULES)
    patterns = _texts(info, Info.REDACT_PATTERNS)
    if not all(map(_is_whole, patterns)):
        had.append(Info.REDACT_PATTERNS)
    if any(
        each not in patterns or not _is_whole(each) for each in _texts(now, Info.REDACT_PATTERNS)
    ):
        has.append(Info.REDACT_PATTERNS)
    for name in ("redact_function", Info.REDACT_PATTERNS):
        if name in had and name not in has:
            raise UnspoolError(
                f"the recording was masked by `{name}`, and this run would not be",
                hint=f"set it as it was, in [tool.unspool] or as {PREFIX}{name.upper()}",
            )


def _is_shape(pattern: str) -> bool:
    """Whether each alternative leaves something open, as `MRN-\\d+` does and `Ada|Bob` does not."""
    alternatives = pattern
    while (flat := re.sub(r"\(([^()]*)\)", _without_bars, alternatives)) != alternatives:
        alternatives = flat
    return all(re.search(_ANY_OF_MANY, each) for each in alternatives.split("|"))


def _without_bars(group: re.Match[str]) -> str:
    """A group leaves something open only if all of its alternatives do."""
    return r"\d" if all(re.search(_ANY_OF_MANY, each) for each in group[1].split("|")) else ""


def _is_whole(pattern: str) -> bool:
    """The header is masked too, and a pattern may look like a secret."""
    return "[REDACTED:" not in pattern


def _texts(info: Mapping[str, Any], name: str) -> list[str]:
    listed = info.get(name)
    return [item for item in listed if isinstance(item, str)] if isinstance(listed, list) else []
