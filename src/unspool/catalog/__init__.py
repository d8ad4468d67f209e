"""Many runs: list, search and stats."""
