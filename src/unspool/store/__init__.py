"""Run files: where they are, and how they are written, read, followed and removed."""
