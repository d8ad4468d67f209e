"""Give a program a gateway: decide, start it, and point the program at it."""
