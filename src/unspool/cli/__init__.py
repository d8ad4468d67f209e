"""The `unspool` command: one small module per command, imported only when it is used."""
