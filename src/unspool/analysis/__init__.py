"""From events to a `Run`, and from a `Run` to findings."""
