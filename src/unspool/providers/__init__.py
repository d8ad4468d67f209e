"""Model wire formats: bodies and streams in, messages and usage out."""
