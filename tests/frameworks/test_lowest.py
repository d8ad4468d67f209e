"""unspool with each of its dependencies at the lowest version that it declares."""

import json

import model_server
import pytest
from environments import environment
from support import write_program

pytestmark = pytest.mark.xdist_group("lowest")
PROGRAM = """
    import unspool
    from openai import OpenAI

    with unspool.span("desk", kind="agent"):
        print(OpenAI().responses.create(model="gpt-4o-mini", input="Hello").output_text)
"""
THROUGH_THE_SERVERS = """
    import asyncio, os, sys, unspool
    from mcp import ClientSession, StdioServerParameters, stdio_client

    for protocol in ("http/protobuf", "http/json"):
        os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = protocol
        with unspool.serve(dir=protocol, port=0, open=False, wait=False) as inspector:
            unspool.export(endpoint=inspector.url)
        print(unspool.load(dir=protocol).totals.model_calls)

    async def ask():
        server = StdioServerParameters(command="unspool", args=["mcp"])
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            print("desk" in (await session.call_tool("show_run", {})).content[0].text)
            print((await session.call_tool("show_run", {"run": "nothing"})).isError)

    asyncio.run(ask())
"""


def test_every_part_works(tmp_path):
    def run(*command):
        done = environment("lowest").run(*command, cwd=tmp_path, url=server.url)
        assert done.returncode == 0 and "unspool: warning" not in done.stderr, done.stderr
        return done.stdout

    with model_server.start() as server:
        printed = run("unspool", "run", write_program(tmp_path, PROGRAM))
    assert json.loads(run("unspool", "ls", "--json"))[0]["totals"]["cost_usd"] > 0
    assert "gpt-4o-mini" in run("unspool", "show")
    run("unspool", "explain")
    run("unspool", "graph", "-o", "run.png")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    through = write_program(tmp_path, THROUGH_THE_SERVERS, "through.py")
    assert run("python", through).split() == ["1", "1", "True", "True"]
    assert run("unspool", "replay") == printed
    assert environment("lowest").after["mcp"].startswith("1.")
