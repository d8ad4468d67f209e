"""Start a program for recording or for a replay, and judge how the replay went."""
