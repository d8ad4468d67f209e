"""botocore: its retries are one call, and a replay needs no AWS account.

Its requests pass the hook on urllib3.
"""

from __future__ import annotations

import sys
from typing import Any

from unspool.adapter import Call, Custom, NoWait, Seeing, Watch
from unspool.adapter.clients import OneCall, accounted_for, in_a_replay, may_send

_ANY_REGION = "us-east-1"


def _unrecorded(_: Call) -> Seeing:
    """Asking for credentials is no request of the program's, and no replay repeats it."""
    with accounted_for():
        yield None


def _load_credentials(original: Any) -> Any:
    def load_credentials(*args: Any, **kwargs: Any) -> Any:
        with accounted_for():
            found = original(*args, **kwargs) if may_send() else None
        if found is None and in_a_replay():
            return sys.modules["botocore.credentials"].Credentials("replay", "replay")
        return found

    return load_credentials


def _region(original: Any) -> Any:
    def region(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) or (None if may_send() else _ANY_REGION)

    return region


HOOKS = [
    OneCall("botocore.client:BaseClient._make_api_call"),
    Custom("botocore.credentials:CredentialResolver.load_credentials", _load_credentials),
    Watch("botocore.credentials:RefreshableCredentials._protected_refresh", _unrecorded),
    Custom("botocore.session:Session._resolve_region_name", _region),
    NoWait("botocore.retryhandler:delay_exponential"),
    NoWait("botocore.retries.standard:ExponentialBackoff.delay_amount"),
]
