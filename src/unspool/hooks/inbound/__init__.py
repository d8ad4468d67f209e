"""One run for each request that a service receives."""
