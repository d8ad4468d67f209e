"""Settings that start work beside a recording program."""
