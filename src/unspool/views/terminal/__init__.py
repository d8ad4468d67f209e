"""Runs and reports as lines of text."""
