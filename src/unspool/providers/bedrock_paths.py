"""Amazon Bedrock names the model, and what to do with it, in the path."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

# Some clients leave the slash of an ARN as it is.
_PATH = re.compile(r"/model/(.+)/(converse|converse-stream|invoke|invoke-with-response-stream)$")


class Operation(NamedTuple):
    model: str | None = None
    name: str = ""


def operation_in(path: str) -> Operation:
    found = _PATH.search(path[:4000])
    return Operation(unquote(found[1]), found[2]) if found else Operation()
