"""A measured figure beside its target. Each benchmark module returns these from `measure()`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """`detail` gives the raw numbers behind `value`, ours and the peer's."""

    what: str
    value: float
    target: float | None = None
    unit: str = "×"
    at_least: bool = False
    detail: str = ""

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.value >= self.target if self.at_least else self.value <= self.target

    def __str__(self) -> str:
        bound = "at least" if self.at_least else "at most"
        verdict = "met" if self.met else "MISSED"
        target = "" if self.target is None else f" ({bound} {self.target:g}{self.unit}: {verdict})"
        return f"{self.what}: {self.value:.3g}{self.unit}{target}  {self.detail}".rstrip()


def report(figures: list[Figure]) -> None:
    for figure in figures:
        print(figure, flush=True)
