"""The server that other tests stand on."""

import threading

import httpx
import model_server
import pytest
from canned import HELLO


def test_no_handler_outlives_the_server():
    def handlers():
        return [each for each in threading.enumerate() if "process_request" in each.name]

    idle = httpx.Client(trust_env=False)
    with model_server.start(delay=600) as server:
        idle.get(f"{server.url}/_calls")
        url, asked = f"{server.url}/v1/chat/completions", {"model": "m", "messages": HELLO}
        with pytest.raises(httpx.ReadTimeout):
            httpx.post(url, json=asked, timeout=httpx.Timeout(60, read=0.2), trust_env=False)
        assert handlers()
    assert handlers() == []
    idle.close()
