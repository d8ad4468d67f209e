"""Whether two calls of a tool differ only in wording, and whether their words say the same."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar

from unspool.model.text import words_of_name
from unspool.model.verbs import statement_in
from unspool.providers.loose import parsed
from unspool.values.compare import Comparer, Tolerance, equal
from unspool.values.wording import is_prose, likeness, other_facts

T = TypeVar("T")
_THOUGHT_NAMES = {"thought", "thoughts", "reasoning", "reflection", "explanation"}
_TEXT_NAMES = _THOUGHT_NAMES | {
    *("text", "body", "message", "msg", "note", "notes", "summary", "reason", "comment"),
    *("query", "queries", "q", "question", "prompt", "description", "content", "subject", "title"),
    *("answer", "reply", "task", "input", "keywords"),
}
_CODE_NAMES = {
    *("command", "cmd", "code", "script", "sql", "expression", "pattern", "regex", "patch", "diff"),
    *("path", "file", "filename", "url", "id", "ids", "address", "address1", "address2", "street"),
}
_CALL_ID_NAMES = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "callId")
# A server that numbers its calls gives ids that any argument may equal.
_SHORTEST_CALL_ID = 6
_ID_FORMS = [re.compile(form) for form in (r"[\w-]+", r"\w+", r"(?:(?:call|toolu)_)?[^\W_]+")]


class Difference(NamedTuple):
    """`argument` is its path, as in `message.body`."""

    argument: str
    before: str
    after: str

    @property
    def is_a_thought(self) -> bool:
        """Such an argument asks nothing of the tool."""
        return not _THOUGHT_NAMES.isdisjoint(words_of_name(self.argument.rpartition(".")[2]))


class Rewording(NamedTuple):
    """`call_ids` maps what held the earlier call's own id to what holds the later one's."""

    differences: list[Difference]
    call_ids: dict[str, str]
    tolerated: list[Tolerance]

    @property
    def rank(self) -> tuple[int, float]:
        """The lowest is the nearest."""
        texts = [(each.before, each.after) for each in self.differences]
        return sum(bool(other_facts(*t)) for t in texts), sum(1 - likeness(*t) for t in texts)


class FreeText(NamedTuple):
    """`named` are the `free_arguments`, and `choices` the arguments that a schema gives a list of
    values, both as `tool.argument`. `call_ids` are those that the earlier run's models gave out.
    `defaults` are what a schema gives an argument that is left out, each as JSON after its name.
    """

    named: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    call_ids: frozenset[str] = frozenset()
    defaults: tuple[tuple[str, str], ...] = ()

    def names(self, tool: str, argument: str) -> bool:
        return _is_among(self.named, tool, argument)

    def rewording(
        self, tool: str, before: Any, after: Any, comparer: Comparer | None
    ) -> Rewording | None:
        """None if the arguments differ in more than free text, and what `comparer` tolerates."""
        found = Rewording([], {}, [])
        parts = unequal(before or {}, after or {}, "")
        # Texts last, as they take longest.
        for path, old, new in sorted(parts, key=lambda part: isinstance(part[1], str)):
            if comparer and (changes := comparer.changes(old, new)) is not None:
                found.tolerated.extend(changes)
                continue
            if None in (old, new) and self._is_default(tool, path, new if old is None else old):
                continue
            if not all(isinstance(each, str | None) for each in (old, new)):
                return None
            path, old, new = path or "input", old or "", new or ""
            if old and new and self._is_call_id(path, old, new):
                found.call_ids[old] = new
                continue
            if comparer:
                old, new, changes = comparer.blurred(old, new)
                found.tolerated.extend(changes)
            if not self._is_free(tool, path, old, new):
                return None
            found.differences.append(Difference(path, old, new))
        return found

    def _is_default(self, tool: str, path: str, value: Any) -> bool:
        return _is_among((name for name, v in self.defaults if equal(parsed(v), value)), tool, path)

    def _is_call_id(self, path: str, old: str, new: str) -> bool:
        """Or a key that is made from it, such as `refund-call_7Hq2`."""
        if path.rpartition(".")[2] in _CALL_ID_NAMES:
            return True
        parts = {old, *(part for form in _ID_FORMS for part in form.findall(old))}
        inside = (id for id in parts & self.call_ids if len(id) >= _SHORTEST_CALL_ID)
        if (id := max(inside, key=len, default=None)) is None:
            return False
        head, _, tail = old.partition(id)
        return bool(re.fullmatch(rf"{re.escape(head)}[\w.:-]+{re.escape(tail)}", new))

    def _is_free(self, tool: str, path: str, old: str, new: str) -> bool:
        if self.names(tool, path):
            return True
        last_word = "".join(words_of_name(path.rpartition(".")[2], digits=True)[-1:])
        is_code = last_word in _CODE_NAMES or statement_in(old) or statement_in(new)
        if is_code or _is_among(self.choices, tool, path):
            return False
        is_respelled = old.casefold().split() == new.casefold().split()
        return last_word in _TEXT_NAMES or is_respelled or is_prose(old, new)


def nearest(
    calls: Iterable[T], rewording_of: Callable[[T], Rewording | None]
) -> tuple[T, Rewording] | None:
    found = ((call, each) for call in calls if (each := rewording_of(call)) is not None)
    return min(found, key=lambda pair: pair[1].rank, default=None)


def _is_among(patterns: Iterable[str], tool: str, path: str) -> bool:
    """A pattern need not name the objects around an argument, nor the fields in it."""
    parts = path.split(".")
    ranges = ((start, end) for end in range(1, len(parts) + 1) for start in range(end))
    names = [f"{tool}.{'.'.join(parts[start:end])}".lower() for start, end in ranges]
    return any(n == p.lower() or fnmatchcase(n, p.lower()) for p in patterns for n in names)


def unequal(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """The path and both values of each part that differs.

    A model writes 5 or 5.0, and leaves an optional argument out or gives it as null.
    """
    if equal(old, new):
        return
    if all(isinstance(each, str) and each[:1] in ("{", "[") for each in (old, new)):
        old, new = parsed(old), parsed(new)
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from unequal(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
    elif not (isinstance(old, list) and isinstance(new, list)):
        yield path, old, new
    elif len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from unequal(*pair, path)
    elif all(isinstance(item, str) and " " in item for item in (*old, *new)):
        yield path, "\n".join(old), "\n".join(new)
    else:
        yield path, old, new
