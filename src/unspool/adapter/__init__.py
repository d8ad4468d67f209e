"""What an integration for a framework is made of. docs/guides/ shows how to write one.

These names stay. Those in the modules beside this one are for rarer needs, and may change.
"""

from unspool.calls.arguments import Call, arguments, given
from unspool.calls.outside import replaying
from unspool.hooks.agents import Agents
from unspool.hooks.held import Held, Hooked
from unspool.hooks.hook import Custom, Setup
from unspool.hooks.integration import Integration
from unspool.hooks.kinds import Model, NoWait, Scope, Watch, skips_waits
from unspool.hooks.limits import stopped_early
from unspool.hooks.recorded import Recorded
from unspool.hooks.seen import End, Seeing, Seen, described, handoff, note_pause, report_failure
from unspool.hooks.storage import Read, Write
from unspool.hooks.stores import Conversations, Store
from unspool.hooks.targets import class_names, none_of
from unspool.hooks.tool_hook import Tool
from unspool.model.keys import Attr
from unspool.recorder.current import current

__all__ = [
    "Agents",
    "Attr",
    "Call",
    "Conversations",
    "Custom",
    "End",
    "Held",
    "Hooked",
    "Integration",
    "Model",
    "NoWait",
    "Read",
    "Recorded",
    "Scope",
    "Seeing",
    "Seen",
    "Setup",
    "Store",
    "Tool",
    "Watch",
    "Write",
    "arguments",
    "class_names",
    "current",
    "described",
    "given",
    "handoff",
    "none_of",
    "note_pause",
    "replaying",
    "report_failure",
    "skips_waits",
    "stopped_early",
]
