"""The shapes of a prompt and a reply, for a model that sends no request from which to read them."""

from unspool.model.messages import Message, Part, Prompt, Reply, ToolSpec, Usage, apart
from unspool.model.sequences import shared_start
from unspool.providers import wire_named
from unspool.providers.loose import parsed
from unspool.values.long_lists import LONG_LIST

__all__ = [
    "LONG_LIST",
    "Message",
    "Part",
    "Prompt",
    "Reply",
    "ToolSpec",
    "Usage",
    "apart",
    "parsed",
    "shared_start",
    "wire_named",
]
