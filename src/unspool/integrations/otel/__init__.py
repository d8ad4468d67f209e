"""Record what a program's OpenTelemetry instrumentation emits, as it happens."""

from unspool.model.errors import UnspoolError

try:
    # First, because importing it may wake the integration, which must not be half imported then.
    import opentelemetry.sdk.trace  # noqa: F401
except ImportError:
    raise UnspoolError(
        "a `SpanProcessor` needs OpenTelemetry's SDK", hint="pip install opentelemetry-sdk"
    ) from None

from unspool.integrations.otel.spans import SpanProcessor

__all__ = ["SpanProcessor"]
