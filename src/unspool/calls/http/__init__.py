"""An HTTP exchange, whichever library or gateway carries it."""
