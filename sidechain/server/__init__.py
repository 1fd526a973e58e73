"""The MCP front: tools, jobs and reply encoding."""
