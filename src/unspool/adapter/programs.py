"""For a library whose model calls come from a native program that it starts."""

from __future__ import annotations

import os
import threading

from unspool.calls.http.gateway_link import OFF, launchers_link
from unspool.gateway.routes import open_entrance, past_the_proxy, upstreams_in
from unspool.hooks.stdlib.children import part_of_the_run
from unspool.recorder.spans import OpenSpan
from unspool.settings import GATEWAY_VARIABLE

__all__ = ["OwnGateway", "gateway_is_off", "part_of_the_run"]

_STOP_S = 10


def gateway_is_off() -> bool:
    return os.environ.get(GATEWAY_VARIABLE) == OFF


class OwnGateway:
    """A gateway in this process, which records below `span`. It stands in for the endpoints whose
    variables begin with `prefix`, and `variables` point the program at it.
    """

    def __init__(self, span: OpenSpan, env: dict[str, str], prefix: str) -> None:
        from unspool.gateway.server import Gateway

        outer = launchers_link()
        upstreams = {
            name: (outer and outer.upstream_of(url)) or url
            for name, url in upstreams_in(env).items()
            if name.startswith(prefix)
        }
        listener, link, urls = open_entrance(upstreams, env, "")
        self.variables = urls | past_the_proxy(env)
        self._gateway = Gateway(listener, link, env, lambda place: span)
        self._thread = threading.Thread(target=self._gateway.serve, name="unspool", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._gateway.stop()
        self._thread.join(_STOP_S)
