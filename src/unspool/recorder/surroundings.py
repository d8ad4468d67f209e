"""What a replay needs to know of the environment: models' addresses, keys' names, time zone."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterable

from unspool.model.keys import Info
from unspool.recorder.runs import OpenRun
from unspool.values.masking.environment import is_secret_variable

PLACEHOLDER = "unspool-placeholder-key"
# These connect without Python's sockets, so only the seal can stop them.
NATIVE_CLIENTS = (
    *("psycopg", "psycopg2", "MySQLdb", "mariadb", "pymssql", "pyodbc", "oracledb", "duckdb"),
    *("pycurl", "curl_cffi", "primp", "confluent_kafka", "zmq", "grpc"),
)
# Clients shape their requests by whether these are set.
_ENDPOINT = re.compile(r"[A-Z0-9_]*(?:_BASE_URL|_API_BASE|OPENAI_ENDPOINT|OPENAI_API_VERSION)")
_KEY = re.compile(r"[A-Z0-9_]+_(?:KEY|TOKEN|SECRET|PASSWORD)")


def is_endpoint(name: str) -> bool:
    return bool(_ENDPOINT.fullmatch(name))


def is_key(name: str) -> bool:
    return bool(_KEY.fullmatch(name)) and is_secret_variable(name) and "UNSPOOL" not in name


def surroundings() -> dict[str, object]:
    """Keys by name only."""
    names = [name for name in os.environ if "_" in name]
    return {
        Info.ENDPOINTS: {name: os.environ[name] for name in names if is_endpoint(name)},
        Info.UTC_OFFSET: time.localtime().tm_gmtoff,
        Info.KEY_NAMES: sorted(filter(is_key, names)),
    }


def note_native_clients(run: OpenRun) -> None:
    for name in filter(sys.modules.__contains__, NATIVE_CLIENTS):
        run.add_once(Info.NATIVE_CLIENTS, name)


def note_late_keys(run: OpenRun, variables: Iterable[str] = os.environ) -> None:
    """Those that the program has loaded since its start, as from a .env file."""
    if run.watcher and Info.LATE_KEY_NAMES not in run.noted:
        names = run.noted[Info.LATE_KEY_NAMES] = sorted(filter(is_key, variables))
        run.add_info({Info.LATE_KEY_NAMES: names})
