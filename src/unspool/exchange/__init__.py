"""OTLP in and out, and one importer per foreign format."""
