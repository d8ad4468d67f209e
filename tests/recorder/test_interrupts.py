"""A timeout of the program's reaches it, also when it is raised inside unspool."""

import ctypes
import signal
import threading
from functools import partial

import pytest

import unspool
from unspool.model.interrupts import ignored
from unspool.recorder import faults, runs
from unspool.store.descriptors import KeptDescriptor


class TimeIsUpError(Exception):
    pass


def plain(number, frame):
    raise TimeoutError


def with_a_message(*_):
    raise RuntimeError("too slow")


def forgetful(seconds, number, frame):
    del number, frame
    raise TimeIsUpError(seconds)


def once(*given):
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    raise TimeIsUpError("once")


class Alarm:
    def __call__(self, number, frame):
        del number, frame
        raise TimeIsUpError("called")

    def ring(self, number, frame):
        self(number, frame)


HANDLERS = [plain, with_a_message, partial(forgetful, 3), once, Alarm(), Alarm().ring]
RAISED = (TimeoutError, RuntimeError, TimeIsUpError)


@pytest.fixture(params=HANDLERS)
def ring(request):
    before = signal.signal(signal.SIGUSR1, request.param)
    yield lambda *_: signal.raise_signal(signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("guard", [faults.shielded("testing"), ignored(Exception)])
def test_a_guard_lets_a_signal_handlers_exception_pass(lab, ring, guard):
    with pytest.raises(RAISED), guard:
        ring()


@pytest.mark.parametrize("kind", [TimeIsUpError, TimeoutError])
def test_a_guard_lets_pass_what_another_thread_raises_in_this_one(lab, kind):
    thread = ctypes.c_ulong(threading.get_ident())
    with pytest.raises(kind), faults.shielded("testing"):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(kind))
        for _ in range(1_000_000):
            pass


@pytest.mark.parametrize("kind", [TimeIsUpError, TimeoutError])
def test_the_same_exception_from_anywhere_else_is_a_fault(ring, kind, monkeypatch, capsys):
    monkeypatch.setattr(faults, "_warned", set())
    with faults.shielded("testing"):
        raise kind
    assert "failed while testing" in capsys.readouterr().err


@pytest.mark.parametrize("moment", ["argument", "result"])
def test_a_timeout_while_a_value_is_recorded_ends_the_span_and_its_run(lab, ring, moment):
    def redact(text):
        return ring() if text == moment else text

    @unspool.tool
    def look(text):
        return "result"

    with pytest.raises(RAISED), unspool.run(redact_function=redact) as recording:
        look("argument")
    (span,) = unspool.load(recording.id).spans
    assert (span.name, span.status) == ("look", "failed" if moment == "argument" else "ok")
    assert recording.id not in [run.id for run in runs.live_runs()]


def test_a_timeout_in_a_write_is_not_taken_for_a_failure_of_the_disk(lab, ring, monkeypatch):
    with unspool.run(), monkeypatch.context() as patched, pytest.raises(RAISED):
        patched.setattr(KeptDescriptor, "write", ring)
        unspool.note("text", text="hello")
