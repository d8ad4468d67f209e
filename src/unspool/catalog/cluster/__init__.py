"""Runs in an OpenSearch cluster. All state is there, so any number of servers can share it."""
