"""Replay: the tape, matching, the network guard, forks and the receipt."""
