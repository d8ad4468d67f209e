"""Keep the files that a whole program changes: how each was, and how it became."""
