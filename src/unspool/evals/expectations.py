"""What a case expects of a run: tools that are called or not, and words in its answer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from unspool.analysis.actions import Action
from unspool.evals.outcome import Outcome
from unspool.model.errors import UnspoolError
from unspool.model.text import one_line
from unspool.providers.loose import obj, parsed
from unspool.values.wording import UNSPACED

_LETTER = rf"[^\W{UNSPACED}]"


class WantedCall(NamedTuple):
    """`refund`, or with some of its arguments, `refund(order_id=7)`."""

    text: str
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, text: str) -> WantedCall:
        tool, bracket, rest = text.strip().partition("(")
        try:
            call = ast.parse(f"f({rest if bracket else ')'}", mode="eval").body
            if tool and isinstance(call, ast.Call) and not call.args:
                arguments = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
                return cls(text.strip(), tool.strip(), arguments)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
        problem = f"`{one_line(text)}` is neither a tool's name nor a call such as refund(order=7)"
        raise UnspoolError(problem)

    def fits(self, call: Action) -> bool:
        given = obj(call.arguments)
        for inner in map(obj, map(parsed, list(given.values()))):  # As a dispatcher is given them.
            given = inner | given
        same = (_is_like(given.get(name), value) for name, value in self.arguments.items())
        return call.tool.lower() == self.tool.lower() and all(same)


class Expected(NamedTuple):
    tools: tuple[WantedCall, ...] = ()
    no_tools: tuple[WantedCall, ...] = ()
    texts: tuple[str, ...] = ()

    @classmethod
    def of(cls, tools: Iterable[str], no_tools: Iterable[str], texts: Iterable[str]) -> Expected:
        if not all(map(_plain, texts)):
            raise UnspoolError("an expected text is empty, so any answer would hold it")
        wanted, unwanted = (tuple(map(WantedCall.of, each)) for each in (tools, no_tools))
        return cls(wanted, unwanted, tuple(texts))

    def met_by(self, outcome: Outcome) -> Iterator[tuple[str, bool | None]]:
        """Each expectation in words. None where a run was ended too early to tell."""
        absent = False if outcome.complete else None
        for call in self.tools:
            yield f"calls {call.text}", any(map(call.fits, outcome.calls)) or absent
        for call in self.no_tools:
            made = any(map(call.fits, outcome.calls)) or absent
            yield f"does not call {call.text}", None if made is None else not made
        said = _plain(f"{outcome.answer or ''}\n{outcome.printed}")
        for text in self.texts:
            yield f'says "{text}"', _holds(said, _plain(text)) if outcome.complete else None


def _is_like(given: Any, wanted: Any) -> bool:
    """A model gives 7 or "7"."""
    return bool(given == wanted or parsed(given) == parsed(wanted))


def _plain(text: str) -> str:
    """Without Markdown's emphasis, and with one kind of apostrophe and of space."""
    unmarked = re.sub(r"\*{2,}|`", "", text.casefold()).replace("’", "'")
    return " ".join(unmarked.split())


def _holds(said: str, wanted: str) -> bool:
    """As whole words and numbers: "9" is in neither "59" nor "9.50", but it is in "9.00"."""
    start = end = ""
    if re.match(_LETTER, wanted):
        start = rf"(?<!{_LETTER})" + r"(?<!\d[.,])(?<!\W-)(?<!^-)" * wanted[0].isdigit()
    if re.match(_LETTER, wanted[-1:]):
        end = r"(?:\.00?)?(?![.,]\d)" * wanted[-1].isdigit() + rf"(?!{_LETTER}|'t\b)"
    return re.search(start + re.escape(wanted) + end, said) is not None
