"""OpenTelemetry's standard variables for an exporter."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import unquote

from unspool.dialects.attributes import number

_DEFAULT_TIMEOUT_S = 10.0
# The specification says milliseconds and Python's exporter reads seconds, so people write both.
_SMALLEST_MILLISECONDS = 100


def otlp(name: str) -> str:
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def headers() -> dict[str, str]:
    return _pairs(otlp("HEADERS"))


def resource() -> dict[str, str]:
    name = os.environ.get("OTEL_SERVICE_NAME", "").strip()
    stated = _pairs(os.environ.get("OTEL_RESOURCE_ATTRIBUTES", ""))
    return stated | ({"service.name": name} if name else {})


def request_options() -> dict[str, Any]:
    """As `requests` takes them."""
    timeout = max(number(otlp("TIMEOUT")) or 0, 0) or _DEFAULT_TIMEOUT_S
    certificate, key = otlp("CLIENT_CERTIFICATE"), otlp("CLIENT_KEY")
    return {
        "timeout": timeout / 1000 if timeout >= _SMALLEST_MILLISECONDS else timeout,
        "verify": otlp("CERTIFICATE") or True,
        "cert": (certificate, key) if certificate and key else certificate or None,
    }


def _pairs(text: str) -> dict[str, str]:
    split = (item.partition("=") for item in text.split(","))
    return {unquote(key).strip(): unquote(value).strip() for key, sign, value in split if sign}
