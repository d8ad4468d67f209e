"""botocore: its retries are one call, and a replay needs no AWS account.

Its requests pass the hook on urllib3.
"""

from __future__ import annotations

import sys
from typing import Any

from unspool.calls import network
from unspool.calls.arguments import Call
from unspool.calls.outside import Active
from unspool.hooks.clients import OneCall
from unspool.hooks.hook import Custom
from unspool.hooks.kinds import NoWait, Watch
from unspool.hooks.seen import Seeing

_ANY_REGION = "us-east-1"


def _sends_nothing() -> bool:
    plan = Active.player.plan if Active.player else None
    return plan is not None and not (plan.is_fork or plan.live_tools or plan.allowed_hosts)


def _unrecorded(_: Call) -> Seeing:
    """Asking for credentials is no request of the program's, and no replay repeats it."""
    with network.accounted_for():
        yield None


def _load_credentials(original: Any) -> Any:
    def load_credentials(*args: Any, **kwargs: Any) -> Any:
        with network.accounted_for():
            found = None if _sends_nothing() else original(*args, **kwargs)
        if found is None and Active.player is not None:
            return sys.modules["botocore.credentials"].Credentials("replay", "replay")
        return found

    return load_credentials


def _region(original: Any) -> Any:
    def region(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) or (_ANY_REGION if _sends_nothing() else None)

    return region


HOOKS = [
    OneCall("botocore.client:BaseClient._make_api_call"),
    Custom("botocore.credentials:CredentialResolver.load_credentials", _load_credentials),
    Watch("botocore.credentials:RefreshableCredentials._protected_refresh", _unrecorded),
    Custom("botocore.session:Session._resolve_region_name", _region),
    NoWait("botocore.retryhandler:delay_exponential"),
    NoWait("botocore.retries.standard:ExponentialBackoff.delay_amount"),
]
