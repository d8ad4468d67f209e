"""The kinds of hook that make spans, or only look on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from types import GeneratorType
from typing import Any

from unspool.calls.arguments import Call, Signature
from unspool.calls.outside import Active, replaying
from unspool.calls.styles import Style
from unspool.calls.wrap import Visit, wrap
from unspool.hooks.hook import Hook
from unspool.hooks.limits import early_stop
from unspool.hooks.run_context import note_state, watch_state
from unspool.hooks.seen import End, See, Seeing, Seen
from unspool.hooks.turns import Turns
from unspool.model.keys import Attr
from unspool.recorder import process
from unspool.recorder.current import current
from unspool.recorder.faults import failed_while, shielded
from unspool.recorder.spans import UNSET
from unspool.recorder.start import start

_NO_NAMES = Signature(None)
_NOTHING_SEEN = Seen()


class Watch(Hook):
    """Makes no span: `see` looks at the call, and may change its arguments or name its span."""

    def __init__(self, target: str | list[str], see: See, **options: Any) -> None:
        super().__init__(target, **options)
        self.see = see

    def wrapper(self, original: Any, signature: Signature) -> Any:
        return wrap(original, partial(self.begin, self.see, signature))

    def around(self, function: Any, call: Call | None = None) -> Any:
        """Wrap a function that no target names. With `call`, `see` is given that one."""
        if call is None:
            return self.wrapper(function, Signature(function))
        return wrap(function, partial(self.begin, lambda _: self.see(call), _NO_NAMES))

    def begin(
        self, see: See, signature: Signature, args: list[Any], kwargs: dict[str, Any], style: Style
    ) -> Visit | None:
        try:
            seen, rest = see(Call(signature, args, kwargs)), None
            if type(seen) is GeneratorType:
                rest = seen
                if (seen := next(rest, UNSET)) is UNSET:
                    return None
            if isinstance(seen, Seen):
                return self.open(seen, rest)
            return rest and Watching(self, _NOTHING_SEEN, rest)
        except Exception as error:
            self.could_not_read(error)
            return None

    def open(self, seen: Seen, rest: Seeing | None) -> Watching:
        return Watching(self, seen, rest)

    def prepare(self, seen: Seen, end: End) -> None:
        """Called before `see` hears of the end."""


class Watching(Visit):
    """One call of a hooked function. `rest` is what is left of a `see` that is a generator."""

    def __init__(self, hook: Watch, seen: Seen, rest: Seeing | None) -> None:
        self.span = self._innermost = seen.span
        self.hook, self.seen, self._rest = hook, seen, rest

    def yielded(self, item: Any) -> None:
        try:
            if self.seen.each:
                self.seen.each(item)
        except Exception as error:
            failed_while(f"reading a stream of {self.hook.framework}", error)

    def close(self, result: Any, error: BaseException | None) -> None:
        if (follow := self.seen.follow) is not None and error is None:
            self.seen.follow = None
            with shielded(f"following a call of {self.hook.framework}"):
                follow(result, self)
                return
        self.finish(self.tell(result, error))

    def tell(self, result: Any, error: BaseException | None) -> End:
        end = End(self.span, result, error)
        try:
            self.hook.prepare(self.seen, end)
        except Exception as fault:
            failed_while(f"reading a result of {self.hook.framework}", fault)
        try:
            if self._rest is not None:
                self._rest.send(end)
        except StopIteration:
            pass
        except Exception as fault:
            failed_while(f"reading a result of {self.hook.framework}", fault)
        return end

    def finish(self, end: End) -> None:
        """Called after `see` has heard of the end."""


class InScope(Watching):
    """One whose span ends with it."""

    turns: Turns | None = None

    def finish(self, end: End) -> None:
        if (span := end.span) is not None:
            if self.turns:
                self.turns.end(end.error, end.status)
            if self.seen.state is not None:
                note_state(span)
            stop = early_stop(span) if end.error is None else None
            status = end.status or ("warning" if stop else None)
            span.end(end.output, stop or end.error, status, end.attrs)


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

    def begin(
        self, see: See, signature: Signature, args: list[Any], kwargs: dict[str, Any], style: Style
    ) -> Visit | None:
        key = id(self), id(see), id(args[0] if args else None)
        if (here := current()) is None:
            opens_runs = process.State.each is not None or process.State.agents_open_runs
            if not opens_runs and process.inherited() is None:
                return None
        elif here.started_by == key:
            return None  # An override has called `super()`, or an async method its sync twin.
        visit = super().begin(see, signature, args, kwargs, style)
        if visit is not None and visit.span is not None:
            visit.span.started_by = key
        return visit

    def open(self, seen: Seen, rest: Seeing | None) -> InScope:
        if seen.span is None:
            attrs = {Attr.FRAMEWORK: self.framework, **seen.attrs}
            kind, name, input = seen.kind or self.kind, str(seen.name), self._input(seen)
            opens_run = process.State.agents_open_runs and kind in ("agent", "workflow")
            seen.span = start(kind, name, input, attrs, parent=seen.parent, opens_run=opens_run)
        visit = InScope(self, seen, rest)
        if (span := seen.span) is not None:
            if seen.turns:
                visit.turns = Turns(span)
            if seen.state is not None:
                watch_state(span, seen.state)
            for kind, data in seen.notes.items() if seen.notes else ():
                span.note(kind, data)
        return visit

    def _input(self, seen: Seen) -> Any:
        return seen.input

    def prepare(self, seen: Seen, end: End) -> None:
        if end.error is not None and (status := self.status_of(end.error)):
            end.error, end.status = None, status
        elif self.output and end.error is None:
            end.output = UNSET  # Should the next line fail.
            end.output = self.output(end.result)

    def status_of(self, error: BaseException | None) -> str | None:
        names = (kind.__name__ for kind in type(error).__mro__) if error and self.control else ()
        return next(filter(None, map(self.control.get, names)), None)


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
        def begin(args: list[Any], kwargs: dict[str, Any], style: Style) -> Visit | None:
            if not skips_waits():
                return None
            if self._seconds is None:
                return _NoSeconds()
            try:
                setattr(Call(signature, args, kwargs), self._seconds, 0.0)
            except Exception as error:
                self.could_not_read(error)
            return None

        return wrap(original, begin)


class _NoSeconds(Visit):
    def returned(self, result: Any) -> float:
        return 0.0


def skips_waits() -> bool:
    return Active.player is not None and not Active.player.forked and replaying()
