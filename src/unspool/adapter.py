"""What an integration for a framework is made of. docs/guides/ shows how to write one."""

from unspool.calls.arguments import Call
from unspool.hooks.hook import Custom
from unspool.hooks.integration import Integration
from unspool.hooks.kinds import Model, NoWait, Scope
from unspool.hooks.seen import Seen
from unspool.hooks.storage import Read, Write
from unspool.hooks.tool_hook import Tool

__all__ = [
    "Call",
    "Custom",
    "Integration",
    "Model",
    "NoWait",
    "Read",
    "Scope",
    "Seen",
    "Tool",
    "Write",
]
