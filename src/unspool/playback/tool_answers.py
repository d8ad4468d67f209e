"""What the tape gives back for a tool, a retriever or a read."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator, Sequence
from typing import Any

from unspool.calls.random_state import put_random_back
from unspool.calls.taping import Taping
from unspool.model.events import Lacks
from unspool.model.keys import Attr
from unspool.model.mismatch import Mismatch
from unspool.model.tags import comparable
from unspool.playback.differences import diff_lines
from unspool.playback.put_back import Updater
from unspool.playback.served import Served
from unspool.playback.shaping import as_returned_by, shaped_like
from unspool.providers.loose import parsed
from unspool.values.changed_paths import with_changes
from unspool.values.encode import Detail, Encoder
from unspool.values.masking.no_masks import NO_MASKS
from unspool.values.restore import Restorer


class Answer(Served):
    """`function` is the tool's own, where that is known."""

    function: Any = None
    context_paths: Sequence[list[str]] = ()  # The parts of the run context that it has put back.
    _final: dict[str, Any] | None = None  # What a generator did after its last item.

    @property
    def _attrs(self) -> dict[str, Any]:
        entry = self._entry
        return entry.record.attrs if entry.record and not entry.read else {}

    @property
    def returns(self) -> str | None:
        """Whether the function returned a coroutine or a kind of generator, and not its result."""
        return self._attrs.get(Attr.RETURNS)

    def give(self, taping: Taping) -> Any:
        try:
            self._take_turn()
            return self._result(taping)
        finally:
            self._state.order.release(self._entry)

    async def agive(self, taping: Taping) -> Any:
        try:
            await self._await_turn()
            return self._result(taping)
        finally:
            self._state.order.release(self._entry)

    def found(self) -> Any:
        """Of a read."""
        self._raise_its_error()
        return self._restorer.restore(self._output())

    def _result(self, taping: Taping) -> Any:
        self._change(taping, self._attrs.get(Attr.CHANGES))
        self._leave_as_it_did(taping)
        self._raise_its_error()
        if self._replacement is not None:
            return self._replaced(self._replacement)
        name = self._attrs.get(Attr.SAME_AS)
        if name and taping.watched and (same := taping.watched.named(name)) is not None:
            return same
        return self._restorer.restore(self._output())

    def items(self, taping: Taping) -> Generator[Any, Any, Any]:
        try:
            if self._outcome == "answered":
                yield from self._steps(taping)
            self._take_turn()
            if self._was_closed():
                raise self._state.unanswered(self._entry, "cancelled")
            return self._last_step(taping)
        finally:
            self._state.order.release(self._entry)

    async def async_items(self, taping: Taping) -> AsyncGenerator[Any, Any]:
        try:
            if self._outcome == "answered":
                steps, sent = self._steps(taping), None
                while True:
                    try:
                        item = steps.send(sent)
                    except StopIteration:
                        break
                    sent = yield item
            await self._await_turn()
            if self._was_closed():
                await self._never_answer("cancelled")
            self._last_step(taping)
        finally:
            self._state.order.release(self._entry)

    def _steps(self, taping: Taping) -> Generator[Any, Any, None]:
        if self._replacement is not None:
            for item in self._replaced(self._replacement) or ():
                yield item
            return
        steps = self._attrs.get(Attr.STEPS, {})
        record, matcher = self._entry.record, self._state.matcher
        # One at a time, as a later item may hold an id that the program has yet to send.
        items = (record and self._state.tape.value(record.output)) or ()
        for at, item in enumerate(items):
            self._change(taping, steps.get(str(at), {}).get("changes"))
            sent = yield self._restorer.restore(matcher.gave(item))
            if not self._state.tape.lacks(Lacks.SENT_VALUES):
                self._check_sent(steps.get(str(at + 1), {}).get("sent"), sent)
        self._final = steps.get(str(len(items)), {})

    def _check_sent(self, recorded: Any, sent: Any) -> None:
        before = comparable(recorded)
        now = comparable(Encoder(NO_MASKS, Detail.SERVED).encode(sent))
        matcher = self._state.matcher
        if not self._state.agrees(self._entry, before, now):
            hints, lines = self._state.hints, tuple(diff_lines(before, now, matcher))
            where = f"{hints.named(self._entry)} is sent another value than was recorded"
            remedy = hints.fork_from(self._entry)
            raise self._state.mismatch(Mismatch("changed", where, remedy, lines))

    def _was_closed(self) -> bool:
        """Whether the program had let go of the generator by now."""
        end = self._entry.record.end if self._entry.record else None
        return self._replacement is None and end is not None and end.status == "cancelled"

    def _last_step(self, taping: Taping) -> Any:
        final = self._final or {}
        self._change(taping, final.get("changes"))
        self._leave_as_it_did(taping)
        self._raise_its_error()
        return self._restorer.restore(final.get("returned"))

    def _leave_as_it_did(self, taping: Taping) -> None:
        self._put_context_back(taping.context)
        self._change_files(taping.span)
        if drawn := self._attrs.get(Attr.RANDOM):
            put_random_back(drawn)

    def _updater(self) -> Updater:
        return Updater(Restorer(self, when_used=True), self._state.matcher.same)

    def _change(self, taping: Taping, changes: Any) -> None:
        if changes:
            watched = taping.watched
            arguments, owner = (watched.arguments, watched.owner) if watched else ({}, None)
            self._updater().apply(self._state.matcher.gave(changes), arguments, owner)

    def _put_context_back(self, context: Any) -> None:
        if context is None or Attr.CONTEXT not in self._attrs or not self._applies_its_context():
            return
        if paths := self._state.tape.context_paths.get(self._entry.number):
            now = Encoder(NO_MASKS, Detail.SERVED).encode(context)
            wanted = with_changes(now, self._attrs[Attr.CONTEXT], paths, self._state.matcher.gave)
            self._updater().put(context, wanted)
            self.context_paths = paths

    def _applies_its_context(self) -> bool:
        """In a fork, a tool that left the context alone must not undo what live tools did to it."""
        entry, state = self._entry, self._state
        if not state.plan.is_fork or entry.record is None:
            return True
        if not state.tape.changed_context(entry.record):
            return False
        if self._replacement is not None or state.forked:
            state.warn(
                f"{entry.label} leaves the run context as it did in the recording; "
                f"--from {state.hints.row(entry)} would run it for real"
            )
        return True

    def _raise_its_error(self) -> None:
        entry = self._entry
        line = entry.read or (entry.record and entry.record.end)
        error = self._attrs.get(Attr.RAISED) or (line and self._value(line.error))
        if error and self._replacement is None:
            raise self._restorer.error(error)

    def _output(self) -> Any:
        source = self._entry.read or self._entry.record
        assert source is not None
        return self._value(source.output)

    def _replaced(self, text: str) -> Any:
        recorded = self._output()
        example = self._result_of_another_call() if recorded is None else recorded
        if isinstance(example, str):
            return text
        if example is None:
            return as_returned_by(self.function, parsed(text))
        shaped = shaped_like(parsed(text), example, keep_rest=recorded is not None)
        return self._restorer.restore(shaped)

    def _result_of_another_call(self) -> Any:
        tape, name = self._state.tape, self._entry.name
        calls = (e.record for e in tape.entries if e.record and (e.kind, e.name) == ("tool", name))
        return next(filter(None, (tape.value(call.output) for call in calls)), None)
