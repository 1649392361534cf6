"""The MCP clients that `hipocampo connect` knows."""
