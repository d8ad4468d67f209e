"""Runs as terminal text, HTML and pictures."""
