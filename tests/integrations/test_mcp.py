"""MCP client calls with no framework and under three, against real servers."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from lab import named
from mcp import ClientSession, StdioServerParameters, stdio_client
from support import outline

import unspool

SERVER = str(Path(__file__).with_name("stock_server.py"))


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "server.log").touch()
    return path


def stdio(log):
    return {"command": sys.executable, "args": [SERVER, str(log)], "env": dict(os.environ)}


@contextmanager
def serving(log, transport):
    command = [sys.executable, SERVER, str(log), transport]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            path = "sse" if transport == "sse" else "mcp"
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/{path}"
        finally:
            server.kill()


def wire(result):
    return result.model_dump(by_alias=True, mode="json")


def plain_session(log, items):
    async def program():
        async with (
            stdio_client(StdioServerParameters(**stdio(log))) as streams,
            ClientSession(*streams) as session,
        ):
            found = [wire(await session.initialize()), wire(await session.list_tools())]
            await session.send_ping()
            found += [wire(await session.call_tool("count_stock", {"item": i})) for i in items]
            found.append(wire(await session.read_resource("stock://hours")))
            with pytest.raises(Exception, match="Unknown resource") as refused:
                await session.read_resource("stock://nothing")
        return [*found, type(refused.value), refused.value.error.code]

    return program


def test_a_plain_session_is_recorded_and_replays_without_its_server(lab, log):
    run = lab.round_trip(plain_session(log, ["kettle", "dragon"]))
    assert log.read_text().splitlines() == ["spawn", "count kettle", "count dragon", "hours"]
    assert outline(run) == [
        "custom list tools ok",
        "tool count_stock ok",
        "tool count_stock failed",
    ]
    listing, found, missing = run.spans
    assert listing.output == ["count_stock"]
    assert (found.attrs["server"], found.input) == ("stock", {"item": "kettle"})
    assert missing.output["isError"] and "count_stock" in missing.error.message


def test_a_fork_starts_the_server_at_its_first_live_call(lab, log):
    program = plain_session(log, ["kettle", "teapot"])
    run = lab.record(program)
    recorded = lab.result
    log.write_text("")
    lab.replay(run, program, start=named(run, "count_stock")[1].id)
    assert log.read_text().splitlines()[:2] == ["spawn", "count teapot"]
    assert lab.result == recorded


def test_a_server_that_could_not_be_started_fails_the_same_way(lab):
    async def program():
        with pytest.raises(FileNotFoundError) as missing:
            async with stdio_client(StdioServerParameters(command="/no/such/server")):
                pass
        return missing.value.errno

    assert lab.round_trip(program).status == "ok"


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_the_agents_sdk_replays_with_its_http_server_down(lab, log, transport):
    from agents import Agent, RunConfig, Runner
    from agents.mcp import MCPServerSse, MCPServerStreamableHttp

    async def program():
        kind = MCPServerSse if transport == "sse" else MCPServerStreamableHttp
        async with kind({"url": url}, name="stock", client_session_timeout_seconds=90) as server:
            agent = Agent(name="Stock", model="gpt-4o-mini", mcp_servers=[server])
            result = await Runner.run(
                agent, '"dragon"?', run_config=RunConfig(tracing_disabled=True)
            )
        return result.final_output

    with serving(log, transport) as url:
        run = lab.record(program)
    recorded = lab.result
    (call,) = named(run, "count_stock")
    assert (call.attrs["server"], call.status, run.status) == ("stock", "failed", "warning")
    assert not run.info.get("connections")
    lab.replay(run, program)
    assert lab.result == recorded


def test_pydantic_ai_has_one_span_for_an_mcp_call(lab, log):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset

    async def program():
        toolset = MCPToolset(StdioTransport(**stdio(log), keep_alive=False), init_timeout=90)
        agent = Agent("openai:gpt-4o-mini", name="stock", toolsets=[toolset.prefixed("shop")])
        return (await agent.run('"kettle"?')).output

    run = lab.round_trip(program)
    assert "12 of kettle" in lab.result
    assert log.read_text().splitlines() == ["spawn", "count kettle"]
    (call,) = [span for span in run.spans if span.kind == "tool"]
    assert (call.name, call.attrs["server"]) == ("count_stock", "stock")


def test_langchain_has_one_span_for_an_mcp_call(lab, log):
    adapters = pytest.importorskip("langchain.mcp", reason="this LangChain has no MCP adapter")
    from fastmcp.client.transports import StdioTransport
    from langchain.agents import create_agent

    async def program():
        async with adapters.MCPAdapter(StdioTransport(**stdio(log), keep_alive=False)) as adapter:
            agent = create_agent("openai:gpt-4o-mini", await adapter.list_tools())
            return (await agent.ainvoke({"messages": '"kettle"?'}))["messages"][-1].text

    run = lab.round_trip(program)
    assert lab.result == "Answer: 12 of kettle"
    assert log.read_text().splitlines() == ["spawn", "count kettle"]
    assert [span.attrs["server"] for span in run.spans if span.kind == "tool"] == ["stock"]


def test_the_scenario_names_the_server_of_its_tool(recorded):
    run = recorded("agents_mcp").run
    assert [span.output for span in named(run, "list tools")] == [["count_stock"]]
    (call,) = named(run, "count_stock")
    assert (call.attrs["server"], call.input) == ("stock", {"item": "kettle"})


def test_without_content_a_failed_call_is_still_failed(lab, log):
    with unspool.run(content=False) as recording:
        lab.call(plain_session(log, ["dragon"]))
    run = unspool.load(recording.id)
    assert named(run, "count_stock")[0].status == "failed"
    assert b"dragon" not in run.path.read_bytes()
