"""Pydantic AI: agents, turns, models and tools."""
