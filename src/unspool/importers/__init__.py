"""Other tools' files and spans as runs."""
