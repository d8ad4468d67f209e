"""Start a program under the seal, and answer the kernel for as long as it runs."""

from __future__ import annotations

import errno
import os
import select
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from unspool.launch.seal.kernel import Listener, NoSealError
from unspool.launch.seal.rules import Rules
from unspool.model.mismatch import Mismatch
from unspool.playback.ledger import Blocked, Ledger
from unspool.playback.plan import Plan

T = TypeVar("T")
# How long processes that outlive the program are still named. Later they just cannot connect.
_STRAGGLERS_S = 0.5


class Seal:
    """Making one raises `NoSealError` where there is none. Several may be open at once."""

    def __init__(self, plan: Plan) -> None:
        # A thread of its own takes the filter, so that the rest of this process stays free.
        self._sealed_thread = ThreadPoolExecutor(1, "unspool-sealed")
        try:
            self._listener = self.within(Listener)
        except NoSealError:
            self._sealed_thread.shutdown()
            raise
        # The stopped process may hold the ledger's lock.
        self._ledger = Ledger(plan.ledger, locks=False)
        self._rules = Rules(plan, self._ledger)
        self._stop_reader, self._stop_writer = os.pipe()
        self._answering = threading.Thread(target=self._answer_all, daemon=True)
        self._answering.start()

    def within(self, start: Callable[[], T]) -> T:
        """The processes that this starts are sealed, and so are all of theirs."""
        return self._sealed_thread.submit(start).result()

    def close(self) -> None:
        self._sealed_thread.shutdown()
        self._answering.join(_STRAGGLERS_S)
        os.write(self._stop_writer, b"\0")
        self._answering.join()
        self._rules.finish()
        self._listener.close()
        self._ledger.close()
        os.close(self._stop_reader)
        os.close(self._stop_writer)

    def _answer_all(self) -> None:
        """Until the last sealed process has ended, which hangs the listener up."""
        events = select.poll()
        events.register(self._listener.descriptor, select.POLLIN)
        events.register(self._stop_reader, select.POLLIN)
        while events.poll() == [(self._listener.descriptor, select.POLLIN)]:
            if call := self._listener.receive():
                verdict: int | None = errno.ECONNREFUSED
                try:
                    verdict = self._rules.decide(call)
                except Exception as error:  # Unanswered, the program would wait for ever.
                    words = f"blocked a connection that unspool could not judge ({error!r})"
                    self._ledger.add_once(Blocked(Mismatch("blocked", words)))
                finally:
                    self._listener.answer(call, verdict)


def why_no_seal() -> str | None:
    """None if a replay is sealed on this machine. It finds out by setting the filter."""
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(Listener).result().close()
        except NoSealError as error:
            return str(error)
    return None
