"""A proxy on loopback that ends TLS, and hands each connection to the next server in turn."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress
from itertools import cycle

import trustme


async def _pass_on(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


@contextmanager
def tls_proxy(*ports):
    """Gives its URL, and the port that took each connection. A dead server is passed over."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    turns, taken = cycle(ports), []

    async def connect(reader, writer):
        for _ in ports:
            with suppress(ConnectionRefusedError):
                answers, requests = await asyncio.open_connection("127.0.0.1", port := next(turns))
                taken.append(port)
                await asyncio.gather(_pass_on(reader, requests), _pass_on(answers, writer))
                break
        writer.close()

    async def stop():
        server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    loop = asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    starting = asyncio.start_server(connect, "127.0.0.1", 0, ssl=context)
    server = asyncio.run_coroutine_threadsafe(starting, loop).result()
    try:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/", taken
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
