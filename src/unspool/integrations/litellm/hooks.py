"""Where LiteLLM calls a model past the HTTP libraries, or in a format that we do not read."""

from __future__ import annotations

from unspool.integrations.litellm import completions, native

HOOKS = [*completions.HOOKS, *native.HOOKS]
