"""What a replay serves for an object that it cannot make again."""

from __future__ import annotations

from typing import Any

from unspool.model.errors import ReplayMismatchError
from unspool.model.mismatch import Mismatch
from unspool.values.classes import find_class
from unspool.values.encode import DESCRIPTION, Described


class Witness:
    """Hears of whatever is not served as it was. This one keeps quiet."""

    def lost(self, what: str) -> None:
        pass

    def described(self, name: str) -> None:
        """Of an object of this class, only a description is served."""

    def stop(self, why: Mismatch) -> BaseException:
        return ReplayMismatchError(why)


class StandIn(Described):
    """It has the object's text and recorded fields, and answers nothing that is not known."""

    def __init__(
        self, encoded: dict[str, Any], text: str, fields: dict[str, Any], witness: Witness
    ) -> None:
        name = str(encoded.get("class"))
        vars(self).update(fields, _name=name, _text=text, _witness=witness)
        vars(self)[DESCRIPTION] = encoded

    def _admit(self) -> None:
        self._witness.described(self._name)

    def _refuse(self, use: str) -> BaseException:
        self._admit()
        where = f"the program {use} a {self._name}, of which a replay has only a description"
        remedy = 'have the tool return data, or use @unspool.tool(replay="run")'
        return self._witness.stop(Mismatch("unserved", where, remedy))  # type: ignore[no-any-return]

    def _inherits(self, *methods: str) -> bool:
        kind = find_class(self._name)
        own = (m for m in methods if getattr(kind, m, None) is not getattr(object, m, None))
        return kind is not None and not any(own)

    def __repr__(self) -> str:
        self._admit()
        return self._text  # type: ignore[no-any-return]

    def __bool__(self) -> bool:
        if vars(self)[DESCRIPTION].get("true") or self._inherits("__bool__", "__len__"):
            return True  # As every instance of its class is.
        raise self._refuse("tests the truth of")

    def __eq__(self, other: object) -> bool:
        if other is self or other is None or self._inherits("__eq__"):
            return other is self
        if isinstance(other, StandIn) or type(other) in (bool, int, float):
            raise self._refuse("compares")
        self._admit()
        return False

    __hash__ = object.__hash__

    def __getattr__(self, attribute: str) -> Any:
        if "_witness" in vars(self):
            self._admit()
        raise AttributeError(
            f"a replay has only a description of this {vars(self).get('_name')}, without "
            f'`{attribute}`; have the tool return data, or use @unspool.tool(replay="run")'
        )
