import http.client
import json
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

import unspool
from unspool.gateway.routes import open_entrance
from unspool.gateway.server import Gateway
from unspool.recorder.current import current


class Client:
    """It uses `http.client`, which no hook sees, as a program in another language would."""

    def __init__(self, url):
        self.address = urlsplit(url)
        self.connection = self.connect()

    def connect(self):
        return http.client.HTTPConnection(self.address.netloc, timeout=60)

    def send(self, path, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.connection.request("POST", self.address.path + path, content, headers or {})

    def post(self, path, body, headers=None):
        self.send(path, body, headers)
        return self.connection.getresponse()

    def ask(self, path, **body):
        return json.load(self.post(path, {"model": "gpt-4o-mini", **body}))


@pytest.fixture
def gateway():
    """`with gateway(url) as client`: a gateway in front of that address. `client.run` follows."""

    @contextmanager
    def serving(upstream, env=None, **settings):
        with unspool.run(**settings) as recording:
            listener, link, urls = open_entrance({"models": upstream}, env or {}, "")
            span = current()
            server = Gateway(listener, link, env or {}, lambda place: span)
            thread = threading.Thread(target=server.serve)
            thread.start()
            client = Client(urls["models"])
            client.id = recording.id
            try:
                yield client
            finally:
                client.connection.close()
                server.stop()
                thread.join()
        client.run = unspool.load(recording.id)

    return serving
