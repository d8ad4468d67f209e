"""The current run and span, notes, value encoding, redaction, listeners and settings."""
