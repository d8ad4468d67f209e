"""Types: the events in a file, and runs, spans, notes and messages as they are read."""
