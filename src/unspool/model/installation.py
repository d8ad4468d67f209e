"""The command that adds an extra to this very installation."""

from __future__ import annotations

import json
import shlex
import sys
from importlib import metadata, util
from urllib.parse import urlsplit
from urllib.request import url2pathname


def command_to_add(extra: str) -> str:
    if util.find_spec("pip"):
        install = [sys.executable, "-m", "pip", "install"]
    else:
        install = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*install, *_requirement(extra)])


def _requirement(extra: str) -> list[str]:
    """Never the bare name, which an installer would look up in a registry."""
    try:
        origin = json.loads(metadata.distribution("unspool").read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return [f"path/to/unspool[{extra}]"]
    if origin.get("dir_info", {}).get("editable"):
        return ["--editable", f"{url2pathname(urlsplit(origin['url']).path)}[{extra}]"]
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return [f"unspool[{extra}] @ {url}"]
