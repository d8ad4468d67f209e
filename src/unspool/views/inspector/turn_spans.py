"""The spans of one turn of a chat, and which of its model calls do not speak to the user."""

from __future__ import annotations

from dataclasses import dataclass, field

from unspool.analysis.asking import Question, question_of, users_words
from unspool.model.runs import Run, Span

# More than this are no fixed templates, and trying each on each turn would take too long.
_MOST_WRAPPINGS = 20


@dataclass
class TurnSpans:
    """`question` is that of its model call, where the turn is known by nothing else.

    `asides` are among its spans, but do not speak to the user. `crash` is what failed around it.
    """

    user: str | None
    question: Question | None = None
    spans: list[Span] = field(default_factory=list)
    asides: set[Span] = field(default_factory=set)
    crash: Span | Run | None = None

    @property
    def speakers(self) -> list[Span]:
        return [span for span in self.spans if span not in self.asides]

    @property
    def unanswered(self) -> bool:
        """Whether its last call failed or was given up, so that a history may go on without it."""
        last = (self.speakers or self.spans)[-1]
        return last.call is not None and last.status in ("failed", "cancelled")


def joins_as_another_call(turn: TurnSpans, question: Question | None) -> bool:
    if not (turn.question and question):
        return False
    # What takes the place of a call that failed may quote it, but is the user's next message.
    in_its_place = turn.unanswered and turn.question[1:] == question[1:]
    return not in_its_place and users_words(turn.question, question) is not None


def add_call(turn: TurnSpans, span: Span, question: Question | None) -> None:
    """Of two calls about one message, the one that was given it as it is speaks to the user."""
    assert turn.question and question
    if users_words(turn.question, question) is question:
        turn.asides.update(turn.spans)
        turn.user, turn.question = question.text, question
    else:
        turn.asides.add(span)
    turn.spans.append(span)


def unwrap_lone_asides(found: list[TurnSpans]) -> None:
    """A turn that got no further than, say, its classifying is told by how others began."""
    wrappings = {
        (aside.instructions, *aside.text.rpartition(turn.user)[::2])
        for turn in found
        for aside in map(question_of, turn.asides)
        if aside and turn.user and turn.user in aside.text
    }
    for turn in found[-1:] if len(wrappings) > _MOST_WRAPPINGS else found:
        if turn.asides or not (question := turn.question):
            continue
        for instructions, before, after in wrappings:
            text = question.text
            wrapped = text.startswith(before) and text.endswith(after)
            if instructions == question.instructions and wrapped and not question.follows:
                turn.user = text.removeprefix(before).removesuffix(after) or text
                turn.asides.add(turn.spans[0])


def without_asides(found: list[TurnSpans]) -> list[TurnSpans]:
    """A call, such as one for a title, is no turn if the conversation goes on without it."""
    kept: list[TurnSpans] = []
    answered: TurnSpans | None = None
    for turn, following in zip(found, [*found[1:], None], strict=False):
        resumed = following.question if following else None
        skipped = answered and resumed and resumed.follows and resumed.follows == answered.user
        if answered and resumed and skipped and _is_aside(turn, answered, resumed):
            kept[-1].spans += turn.spans
            kept[-1].asides.update(turn.spans)
        else:
            kept.append(turn)
            answered = answered if turn.unanswered else turn
    return kept


def _is_aside(turn: TurnSpans, before: TurnSpans, after: Question) -> bool:
    """A turn that failed is left out of the history too, but it was asked like those around it."""
    if turn.question is None or turn.user == before.user:
        return False
    if not turn.unanswered:
        return True
    steady = before.question is not None and before.question.instructions == after.instructions
    other_purpose = steady and turn.question.instructions != after.instructions
    return other_purpose or turn.question.follows != after.follows
