"""Call a model directly and through the gateway in turn, then hold many streams open through it."""

import http.client
import json
import os
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

URLS = {"direct": urlsplit(sys.argv[1]), "through": urlsplit(os.environ["OPENAI_BASE_URL"])}
STREAMS, ROUNDS, CALLS = int(sys.argv[2]), 7, 50


def request(kilobytes: int, model: str) -> bytes:
    """A chat that has grown to this size, with one fresh message."""
    earlier = [{"role": "user", "content": f"{n} " + "word " * 200} for n in range(kilobytes - 1)]
    fresh = {"role": "user", "content": f"{time.time()} " + "word " * 200}
    return json.dumps({"model": model, "stream": True, "messages": [*earlier, fresh]}).encode()


def begin(
    connection: http.client.HTTPConnection, way: str, body: bytes
) -> http.client.HTTPResponse:
    connection.request("POST", f"{URLS[way].path}/chat/completions", body)
    response = connection.getresponse()
    assert response.status == 200 and response.read(1)
    return response


def first_bytes(kilobytes: int) -> dict[str, float]:
    """Of the round in which the gateway was quickest, since other work only ever adds."""
    rounds = [one_round(kilobytes) for _ in range(ROUNDS)]
    return min(rounds, key=lambda found: found[f"through {kilobytes}"])


def one_round(kilobytes: int) -> dict[str, float]:
    connections = {way: http.client.HTTPConnection(url.netloc) for way, url in URLS.items()}
    waits: dict[str, list[float]] = {way: [] for way in URLS}
    for way in [*URLS] * CALLS:
        body = request(kilobytes, "short")
        time.sleep(0.005)
        began = time.perf_counter()
        response = begin(connections[way], way, body)
        waits[way].append((time.perf_counter() - began) * 1000)
        response.read()
    return {f"{way} {kilobytes}": statistics.median(found) for way, found in waits.items()}


def hold_one(all_open: threading.Barrier) -> None:
    connection = http.client.HTTPConnection(URLS["through"].netloc)
    response = begin(connection, "through", request(20, "long"))
    all_open.wait(60)
    assert response.read().endswith(b"[DONE]\n\n")


def gateways_peak_mb() -> float:
    """It is the other child of `unspool run`."""
    for children in Path(f"/proc/{os.getppid()}/task").glob("*/children"):
        for pid in children.read_text().split():
            if b"unspool.child.gateway" in Path(f"/proc/{pid}/cmdline").read_bytes():
                status = Path(f"/proc/{pid}/status").read_text()
                return int(status.split("VmHWM:")[1].split()[0]) / 1000
    raise SystemExit("the gateway's process was not found")


figures = first_bytes(2) | first_bytes(200)
with ThreadPoolExecutor(STREAMS) as pool:
    list(pool.map(hold_one, [threading.Barrier(STREAMS)] * STREAMS))
print(json.dumps(figures | {"peak_mb": gateways_peak_mb()}))
