"""The MCP server, through which an assistant retrieves and proposes lessons."""
