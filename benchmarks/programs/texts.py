"""Seeded text that reads like a support conversation to a masker, and never repeats."""

import random

_WORDS = (
    "the a of and to in is that it for on with as was your order will be from at this have not by "
    "we can you our refund parcel shipped warehouse customer address return policy within days "
    "please confirm delivery payment account status item price total weather forecast tomorrow "
    "between because already available question answer following important Monday Paris Tokyo"
)
WORDS = _WORDS.split()


class Texts:
    def __init__(self, seed: int = 1) -> None:
        self._random = random.Random(seed)

    def sentence(self) -> str:
        pick = self._random
        words = pick.choices(WORDS, k=pick.randint(8, 18))
        extra = pick.choice(
            ["", "", f": {pick.randint(1, 999)}", f" (A-{pick.randint(1000, 9999)})"]
        )
        return " ".join(words).capitalize() + extra + pick.choice([". ", ". ", "? ", ".\n"])

    def of(self, size: int) -> str:
        text = ""
        while len(text) < size:
            text += self.sentence()
        return text[:size]
