"""The kinds of hook that make spans, or only look on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from types import GeneratorType
from typing import Any

from unspool.calls.arguments import Call, Signature, given
from unspool.calls.outside import Active, replaying
from unspool.calls.wrap import visiting
from unspool.hooks.hook import Hook
from unspool.hooks.limits import early_stop
from unspool.hooks.run_context import note_state, watch_state
from unspool.hooks.seen import End, See, Seeing, Seen
from unspool.hooks.turns import Turns
from unspool.model.keys import Attr
from unspool.recorder import process
from unspool.recorder.current import current, inside
from unspool.recorder.faults import shielded
from unspool.recorder.spans import UNSET
from unspool.recorder.start import start


class Watch(Hook):
    """Makes no span: `see` looks at the call, and may change its arguments or name its span."""

    def __init__(self, target: str | list[str], see: See, **options: Any) -> None:
        super().__init__(target, **options)
        self.see = see

    def wrapper(self, original: Any, signature: Signature) -> Any:
        return visiting(original, signature, self.begin)

    def begin(self, call: Call) -> Visit | None:
        seen = rest = None
        with self.reading():
            found = self.see(call)
            if isinstance(found, GeneratorType):
                rest, seen = found, next(found, UNSET)
            elif isinstance(found, Seen):
                seen = found
            if seen is not UNSET and (seen or rest):
                return Visit(self, self.open(seen, call) if seen else Seen(), rest)
        return None

    def open(self, seen: Seen, call: Call) -> Seen:
        return seen

    def prepare(self, seen: Seen, end: End) -> None:
        """Called before `see` hears of the end."""

    def finish(self, end: End) -> None:
        """Called after that."""


class Visit:
    """One call of a hooked function. Its span is current while that runs, and only then."""

    def __init__(self, hook: Watch, seen: Seen, rest: Seeing | None) -> None:
        self.seen, self.span = seen, seen.span
        self._hook, self._rest, self._innermost = hook, rest, seen.span

    def __enter__(self) -> None:
        if self.span is not None:
            self._inside = inside(self._innermost)
            self._inside.__enter__()

    def __exit__(self, *exception: object) -> None:
        if self.span is not None:
            self._innermost = current()  # A generator may yield from inside a span of its own.
            self._inside.__exit__()

    def yielded(self, item: Any) -> None:
        if self.seen.each:
            with shielded(f"reading a stream of {self._hook.framework}"):
                self.seen.each(item)

    def tell(self, result: Any, error: BaseException | None) -> End:
        end, doing = End(self.span, result, error), f"reading a result of {self._hook.framework}"
        with shielded(doing):
            self._hook.prepare(self.seen, end)
        if self._rest is not None:
            with shielded(doing), suppress(StopIteration):
                self._rest.send(end)
        return end

    def close(self, result: Any, error: BaseException | None) -> None:
        follow, self.seen.follow = self.seen.follow, None
        if follow is not None and error is None:
            with shielded(f"following a call of {self._hook.framework}"):
                follow(result, self)
                return
        self._hook.finish(self.tell(result, error))


class _Origin:
    """Which hook has started a span, and for which object."""

    key: tuple[int, int] | None = None
    turns: Turns | None = None


class Scope(Watch):
    """A span of this `kind` around each call. `output` makes the span's output of the result.

    `control` names the exceptions that the framework raises on purpose, each with the status that
    it means, such as `{"GraphInterrupt": "paused"}`.
    """

    def __init__(
        self,
        target: str | list[str],
        kind: str,
        see: See,
        *,
        output: Callable[[Any], Any] | None = None,
        control: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(target, see, **options)
        self.kind, self.output, self.control = kind, output, control or {}

    def begin(self, call: Call) -> Visit | None:
        here = current()
        opens_runs = process.State.each is not None or process.State.agents_open_runs
        if here is None and not opens_runs and process.inherited() is None:
            return None
        # An override has called `super()`, or an async method its sync twin.
        repeated = here is not None and here.part(_Origin).key == self._key(call)
        return None if repeated else super().begin(call)

    def _key(self, call: Call) -> tuple[int, int]:
        return id(self), id(given(call, "self"))

    def open(self, seen: Seen, call: Call) -> Seen:
        attrs = {Attr.FRAMEWORK: self.framework, **seen.attrs}
        kind = seen.kind or self.kind
        opens_run = process.State.agents_open_runs and kind in ("agent", "workflow")
        name, input = str(seen.name), self._input(seen)
        seen.span = span = seen.span or start(kind, name, input, attrs, opens_run=opens_run)
        if span is not None:
            origin = span.part(_Origin)
            origin.key, origin.turns = self._key(call), Turns(span) if seen.turns else None
            watch_state(span, seen.state)
            for kind, data in (seen.notes or {}).items():
                span.note(kind, data)
        return seen

    def _input(self, seen: Seen) -> Any:
        return seen.input

    def prepare(self, seen: Seen, end: End) -> None:
        if status := self.status_of(end.error):
            end.error, end.status = None, status
        elif self.output and end.error is None:
            end.output = UNSET  # Should the next line fail.
            end.output = self.output(end.result)

    def status_of(self, error: BaseException | None) -> str | None:
        names = (kind.__name__ for kind in type(error).__mro__) if error and self.control else ()
        return next(filter(None, map(self.control.get, names)), None)

    def finish(self, end: End) -> None:
        if end.span is not None:
            if turns := end.span.part(_Origin).turns:
                turns.end(end.error, end.status)
            note_state(end.span)
            stop = early_stop(end.span) if end.error is None else None
            status = end.status or ("warning" if stop else None)
            end.span.end(end.output, stop or end.error, status, end.attrs)


class Model(Scope):
    """A model call, to which its HTTP request attaches. The wire tells more than any framework,
    so these count only where there was no request: the input, which may be a function that gives
    the `Prompt`, and `output`, which gives the `Reply`.
    """

    def __init__(self, target: str | list[str], see: See, **options: Any) -> None:
        super().__init__(target, "model", see, **options)

    def _input(self, seen: Seen) -> Any:
        return UNSET if callable(seen.input) else seen.input

    def prepare(self, seen: Seen, end: End) -> None:
        end.output = UNSET
        if end.span is not None and not end.span.attempts:
            if callable(seen.input):
                end.span.update(input=seen.input())
            super().prepare(seen, end)


class NoWait(Hook):
    """A replay makes a framework's retries without waiting between them. A fork waits as usual.

    The target computes the seconds to wait, or is given them as the argument `seconds`.
    """

    def __init__(self, target: str | list[str], seconds: str | None = None, **options: Any) -> None:
        super().__init__(target, **options)
        self._seconds = seconds

    def wrapper(self, original: Any, signature: Signature) -> Any:
        def computing(*args: Any, **kwargs: Any) -> Any:
            seconds = original(*args, **kwargs)
            return 0.0 if skips_waits() else seconds

        def shorten(call: Call) -> None:
            if self._seconds and skips_waits():
                with self.reading():
                    setattr(call, self._seconds, 0.0)

        return visiting(original, signature, shorten) if self._seconds else computing


def skips_waits() -> bool:
    return Active.player is not None and not Active.player.forked and replaying()
