"""The URL of a cluster: `https://USER:PASSWORD@HOST:PORT,HOST:PORT/PREFIX?OPTION=VALUE`."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from unspool.model.errors import UnspoolError

_FORM = re.compile(
    r"(?P<scheme>https?)://(?:(?P<login>[^/?]*)@)?(?P<hosts>[^/?@]+)"
    r"(?:/(?P<prefix>[^/?@]*)/?)?(?:\?(?P<options>.*))?",
    re.IGNORECASE,
)
_FILES = ("ca_certs", "client_cert", "client_key")
_COUNTS = ("shards", "replicas")


@dataclass(frozen=True)
class ClusterAddress:
    """`shown` has no credentials. Without `replicas` there is one, if a second node can hold it."""

    shown: str
    prefix: str
    client_options: dict[str, Any] = field(repr=False)
    shards: int = 1
    replicas: int | None = None


def parse_address(url: str) -> ClusterAddress:
    """No error quotes the URL, which may hold a password."""
    form = _FORM.fullmatch(url.strip())
    if form is None:
        raise _bad("it is no URL", "write it as https://search.example.com:9200")
    scheme, prefix = form["scheme"].lower(), form["prefix"] or "unspool"
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", prefix):
        raise _bad("its path is no index prefix", "use lowercase letters, digits, - and _")
    options: dict[str, Any] = {
        "hosts": [_host(text, scheme) for text in form["hosts"].split(",")],
        "use_ssl": scheme == "https",
    }
    user, _, password = (form["login"] or "").partition(":")
    if user := unquote(user) or os.environ.get("OPENSEARCH_USERNAME", ""):
        options["http_auth"] = user, unquote(password) or os.environ.get("OPENSEARCH_PASSWORD", "")
    counts = {}
    for name, value in parse_qsl(form["options"] or "", keep_blank_values=True):
        if name in _FILES:
            if not os.path.isfile(value):
                raise _bad(f"the file {value} does not exist", f"mend `{name}`")
            options[name] = value
        elif name in _COUNTS:
            if not re.fullmatch(r"[0-9]{1,3}", value) or int(value) < (name == "shards"):
                raise _bad(f"`{name}` is no count", f"write it as ?{name}=2")
            counts[name] = int(value)
        else:
            raise _bad(f"`{name}` is no option", f"the options are {', '.join(_FILES + _COUNTS)}")
    return ClusterAddress(f"{scheme}://{form['hosts']}/{prefix}", prefix, options, **counts)


def _host(text: str, scheme: str) -> dict[str, Any]:
    try:
        parts = urlsplit(f"//{text.strip()}")
        if parts.hostname:
            return {
                "host": parts.hostname,
                "port": parts.port or (443 if scheme == "https" else 9200),
            }
    except ValueError:
        pass
    raise _bad("a node is not HOST:PORT", "list several as https://one:9200,two:9200")


def _bad(problem: str, hint: str) -> UnspoolError:
    return UnspoolError(f"bad address of the cluster: {problem}", hint=hint)
