"""The inspector's HTTP API, the live stream, the OTLP receiver and MCP."""
