"""Tenacity, on which many programs and frameworks build their retries."""

from __future__ import annotations

from unspool.adapter import Call, Watch, skips_waits


def _before_sleeping(c: Call) -> None:
    # Where the clock ends the attempts, their number depends on the waiting.
    if skips_waits() and type(c.self.stop).__name__ == "stop_after_attempt":
        c.retry_state.upcoming_sleep = 0.0


HOOKS = [Watch("tenacity:BaseRetrying._post_stop_check_actions?", _before_sleeping)]
