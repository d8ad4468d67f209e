"""A commit that a replay makes again has another time, and so another hash."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

GITS_LOG = re.compile(r"\.git/(worktrees/[^/]+/)?logs/HEAD$")
_ENTRY = re.compile(r"(?m)^[0-9a-f]+ ([0-9a-f]{40,64}) [^\t\n]*\t(.*)$")
_SHORTEST = 7


def same_commits(start: bytes, recorded: bytes, now: bytes) -> Iterator[tuple[str, str]]:
    """From git's log of HEAD: each hash of the recording, and the one that has taken its place."""
    count = start.count(b"\n")
    then, again = (_ENTRY.findall(log.decode(errors="replace"))[count:] for log in (recorded, now))
    pairs: dict[str, str] = {}
    for (old, did), (new, does) in zip(then, again, strict=False):
        if with_hashes(did, pairs) != does:
            break
        if old != new:
            pairs[old] = new
            yield old, new


def with_hashes(text: str, others: Mapping[str, str]) -> str:
    """Each of these hashes, whole or shortened, becomes the other."""
    for own, other in others.items():
        for found in sorted(set(re.findall(rf"{own[:_SHORTEST]}[0-9a-f]*", text)), reverse=True):
            text = text.replace(found, other[: len(found)]) if own.startswith(found) else text
    return text
