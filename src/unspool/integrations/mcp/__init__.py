"""The MCP client, in any framework or none."""
