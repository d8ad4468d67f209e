"""The model span that a request belongs to: a framework's, that of an earlier try, or a new one."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from unspool.model.keys import Attr
from unspool.providers.wire import Wire
from unspool.recorder.current import current
from unspool.recorder.spans import OpenSpan, in_tool
from unspool.recorder.start import start

_MAX_JOBS = 1000


class _Sent:
    """What a span's requests leave behind, so that the next can be known for a retry."""

    content: bytes | None = None  # Kept only until the call has worked.
    caller: OpenSpan | None = None  # What was current at the first attempt.
    owns_span = False  # No framework has started the span, so the exchange ends it.
    failure: dict[str, Any] | None = None
    failed_call: OpenSpan | None = None  # The last model call below this span, if that failed.

    def failed_with(self, content: bytes | None) -> bool:
        return self.failure is not None and self.content == content

    def take_failed_call(self) -> OpenSpan | None:
        call, self.failed_call = self.failed_call, None
        return call


class ClientCall:
    """One call of an SDK, which may make several attempts, and raises its own error at the end."""

    failed: OpenSpan | None = None

    def finish(self, error: BaseException | None) -> None:
        if self.failed is not None:
            self.failed.end(error=error or self.failed.part(_Sent).failure)


client_call: ContextVar[ClientCall | None] = ContextVar("unspool_client_call", default=None)
# Calls that go on at the provider, by the address from which their answer is fetched.
_jobs: dict[str, tuple[OpenSpan, Wire]] = {}


def span_for(name: str, content: bytes | None, attrs: dict[str, Any]) -> OpenSpan | None:
    """`attrs` are for a new span."""
    here, call = current(), client_call.get()
    if call and call.failed:
        failed, call.failed = call.failed, None
        return _retried(failed)
    if here is not None:
        if here.kind == "model" and not here.attempts:
            here.part(_Sent).content = content
            return here
        last = here if here.kind == "model" else here.part(_Sent).take_failed_call()
        if last and last.part(_Sent).failed_with(content) and last.reopen():
            return _retried(last)
    for_storage = here is not None and here.in_storage
    if span := start(
        "model", name, attrs=attrs | {Attr.FOR_STORAGE: True} if for_storage else attrs
    ):
        sent = span.part(_Sent)
        sent.content, sent.owns_span, sent.caller = content, True, here
        if here is not None and here.kind == "model":
            here.wraps_call = True
    return span


def _retried(span: OpenSpan) -> OpenSpan:
    sent = span.part(_Sent)
    failure, sent.failure = sent.failure or {}, None
    data = {"attempt": span.attempts, "error": f"{failure['type']}: {failure.get('message')}"}
    span.note("retry", data | {"status": failure.get("status")})
    return span


def conclude(
    span: OpenSpan, call: ClientCall | None, failure: dict[str, Any] | None, status: str | None
) -> None:
    """An attempt is over. That ends its span, unless a framework or the SDK's `call` will."""
    sent = span.part(_Sent)
    sent.failure = failure or sent.failure
    sent.content = sent.content if sent.failure else None
    if not sent.owns_span:
        return
    if failure and (caller := sent.caller or span.parent) is not None:
        caller.part(_Sent).failed_call = span
    if failure and call and call is client_call.get():
        call.failed = span
    else:
        span.end(error=failure, status=status)


def expect_fetch(address: str, span: OpenSpan, wire: Wire) -> None:
    if len(_jobs) >= _MAX_JOBS:
        _jobs.pop(next(iter(_jobs)), None)
    _jobs[address] = span, wire


def fetched_call(address: str) -> tuple[OpenSpan, Wire] | None:
    """The call in the background that a GET asks after, taken up again."""
    if (job := _jobs.pop(address, None)) is None:
        return None
    span, was_ended = job[0], job[0].ended
    # A replay that serves a tool makes none of the requests inside it.
    if in_tool(span) != in_tool(current()) or not span.reopen():
        return None
    if (call := client_call.get()) and call.failed:
        call.failed = None
    span.part(_Sent).owns_span |= was_ended
    return job
