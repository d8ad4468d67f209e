"""LangChain. Its handler is loaded when it is asked for, as that imports the framework."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unspool.integrations.langchain.handler import CallbackHandler

__all__ = ["CallbackHandler"]


def __getattr__(name: str) -> object:
    if name != "CallbackHandler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # First, because importing it may wake the integration, which must not be half imported then.
    import langchain_core  # noqa: F401

    from unspool.integrations.langchain.handler import CallbackHandler

    return CallbackHandler
