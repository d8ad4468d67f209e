"""What the gateway adds to a call's first byte, and the memory in which it holds many streams."""

import asyncio
import json
import sys
import tempfile
from contextlib import suppress

from figure import Figure, report
from loopback import PROGRAMS, output_of

STREAMS = 200
_FRAME = b'data: {"choices": [{"delta": {"content": "some words "}}]}\n\n'
_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


async def stream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The first piece comes at once. A long answer then sends 20 a second, for 5 seconds."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            writer.write(_HEAD + chunk(_FRAME))
            for _ in range(100 if b'"long"' in body else 0):
                await asyncio.sleep(0.05)
                writer.write(chunk(_FRAME))
            writer.write(chunk(b"data: [DONE]\n\n") + chunk(b""))


async def through_the_gateway() -> dict[str, float]:
    async with await asyncio.start_server(stream, "127.0.0.1", 0, backlog=1024) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        client = [sys.executable, "-I", PROGRAMS / "gateway_client.py", url, STREAMS]
        with tempfile.TemporaryDirectory() as store:
            command = [sys.executable, "-m", "unspool", "run", "--gateway", "--", "env", *client]
            env = {"OPENAI_BASE_URL": url, "UNSPOOL_DIR": store}
            return json.loads(await asyncio.to_thread(output_of, *command, env=env))


def measure() -> list[Figure]:
    found = asyncio.run(through_the_gateway())
    figures = []
    for size, target in (("2", 2), ("200", None)):
        direct, through = found[f"direct {size}"], found[f"through {size}"]
        what = f"gateway, added to the first byte of a {size} kB request at p50"
        detail = f"{through:.2f} ms, direct {direct:.2f} ms"
        figures.append(Figure(what, through - direct, target, " ms", detail=detail))
    what = f"gateway, peak memory with {STREAMS} streams at once"
    return [*figures, Figure(what, found["peak_mb"], 100, " MB")]


if __name__ == "__main__":
    report(measure())
