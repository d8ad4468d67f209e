"""Record LangChain and LangGraph calls by passing a handler."""

from __future__ import annotations

# First, because importing it may wake the integration, which must not find itself half imported.
import langchain_core  # noqa: F401

from unspool.integrations.activate import activate, show_console
from unspool.integrations.langchain_handler import Handler

__all__ = ["CallbackHandler"]


class CallbackHandler(Handler):
    """Record the calls that are given this handler: `config={"callbacks": [CallbackHandler()]}`.

    Outside a run, each top-level call is a run of its own. With `console`, a line is printed as
    each call starts and ends. Under `unspool run` and `unspool.init()` it is not needed.
    """

    _opens_run = True

    def __init__(self, *, console: bool = False) -> None:
        super().__init__()
        activate()
        if console:
            show_console()
