"""Runs as OpenTelemetry spans, to a file or an endpoint."""
