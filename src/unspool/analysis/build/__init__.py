"""From the lines of a run file to a `Run`."""
