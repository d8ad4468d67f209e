"""Runs in a folder on this machine, with a SQLite index."""
