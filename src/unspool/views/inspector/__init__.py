"""The JSON that the inspector's pages show. The server sends it; a single file embeds it."""
