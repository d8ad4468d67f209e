"""Threads, processes, sockets and the standard streams."""
