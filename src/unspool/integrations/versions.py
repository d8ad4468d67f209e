"""The framework releases that the integrations are known to work with."""

from __future__ import annotations

import re

# By distribution: the oldest release that was tried, and the first major release that was not.
SUPPORTED = {
    "anthropic": ("0.112", "3"),
    "google-genai": ("2.10", "4"),
    "langchain": ("1.3", "2"),
    "langchain-core": ("1.4", "2"),
    "langgraph": ("1.2", "2"),
    "litellm": ("1.89", "2"),
    "mcp": ("1.28", "3"),
    "openai": ("2.44", "4"),
    "openai-agents": ("0.17", "1"),
    "pydantic-ai-slim": ("2.0", "3"),
}


def unsupported(versions: dict[str, str]) -> list[str]:
    """A phrase for each of these distributions that is outside its range."""
    return [
        f"{name} {version} is not supported (unspool needs {name}>={limits[0]},<{limits[1]})"
        for name, version in versions.items()
        if (limits := SUPPORTED.get(name))
        and not _release(limits[0]) <= _release(version) < _release(limits[1])
    ]


def _release(version: str) -> tuple[int, ...]:
    """Major and minor, so that a pre-release counts as the release that it leads to."""
    return tuple(map(int, re.findall(r"\d+", str(version))[:2]))
