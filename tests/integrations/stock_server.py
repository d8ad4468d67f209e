"""An MCP server for the tests: `stock_server.py LOG [sse|http]`."""

import sys

try:
    from mcp.server import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("stock", log_level="CRITICAL")


def effect(line):
    with open(sys.argv[1], "a") as log:
        print(line, file=log)


@server.tool()
def count_stock(item: str) -> str:
    """Count an item in the warehouse."""
    effect(f"count {item}")
    if item == "dragon":
        raise ValueError("no such item")
    return f"12 of {item}"


@server.resource("stock://hours")
def hours() -> str:
    effect("hours")
    return "9 to 5"


if __name__ == "__main__":
    effect("spawn")
    if len(sys.argv) == 2:
        server.run()
    else:
        import socket

        import uvicorn

        app = server.sse_app() if sys.argv[2] == "sse" else server.streamable_http_app()
        listening = socket.create_server(("127.0.0.1", 0))
        print(listening.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listening])
