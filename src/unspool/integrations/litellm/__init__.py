"""LiteLLM. Most of its calls pass `hooks.http`; those that do not are taped here."""
