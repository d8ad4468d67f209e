"""Whether a run's scores say that it went wrong. `toxicity = 0` is low, and is good."""

from __future__ import annotations

from unspool.model.runs import Run
from unspool.model.scores import Score, Value
from unspool.model.text import one_line, words_of_name

# The starts of the names of scores where more is better.
_GOOD = (
    *("helpful", "useful", "correct", "accura", "quality", "good", "pass", "success", "resolved"),
    *("thumb", "feedback", "like", "satisf", "relevan", "faithful", "grounded", "reward", "rating"),
    *("approved", "valid", "solved", "csat"),
)
_OPPOSITES = {"no", "not", "non", "un", "down", "bad", "negative", "error", "errors", "loss"}
_BAD_VALUES = {"bad", "down", "thumbs_down", "fail", "failed", "wrong", "incorrect", "👎"}


def failure_in(run: Run) -> str | None:
    """In words, from the newest score that says so."""
    score = next((each for each in _low_scores(run) if _is_bad(each)), None)
    comment = f": {one_line(score.comment, 200)}" if score and score.comment else ""
    return _in_words(score) + comment if score else None


def unclear_score_in(run: Run) -> str | None:
    """One that is low, where nothing says that low is bad."""
    return next((_in_words(score) for score in _low_scores(run) if not _is_bad(score)), None)


def _low_scores(run: Run) -> list[Score]:
    return [s for s in reversed(run.scores) if not s.is_from_an_eval and _is_low(s)]


def is_bad_word(value: Value) -> bool:
    return str(value).strip().lower().replace(" ", "_").replace("-", "_") in _BAD_VALUES


def _is_low(score: Score) -> bool:
    if isinstance(score.value, str):
        return is_bad_word(score.value) or score.value.strip().lower() == "no"
    return score.number is not None and score.number < 0.5


def _is_bad(score: Score) -> bool:
    words = words_of_name(score.name)
    is_good = any(word == "ok" or word.startswith(_GOOD) for word in words)
    return is_bad_word(score.value) or (is_good and _OPPOSITES.isdisjoint(words))


def _in_words(score: Score) -> str:
    return f"{one_line(score.name)} = {one_line(score.value)}"
