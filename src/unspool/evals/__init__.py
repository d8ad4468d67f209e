"""Suites of kept runs, and evals: run them against today's code, and say what changed."""
