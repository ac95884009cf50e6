"""The benchmark's no-op on the Python SDK, of whichever major version is installed."""

import json
import os
import socket
import sys
from importlib.metadata import version
from typing import Any

import uvicorn
from mcp.types import CallToolResult

RESULT = CallToolResult.model_validate(json.loads(os.environ["NOOP_RESULT"]))


async def task_get_task(task_id: str) -> CallToolResult:
    return RESULT


def application() -> Any:
    if version("mcp").startswith("1."):
        from mcp.server.fastmcp import FastMCP

        first = FastMCP("no-op", stateless_http=True, json_response=True, log_level="WARNING")
        first.add_tool(task_get_task)
        return first.streamable_http_app()

    from mcp.server.mcpserver import MCPServer

    second = MCPServer("no-op", log_level="WARNING")
    second.add_tool(task_get_task)
    return second.streamable_http_app(stateless_http=True, json_response=True)


def main() -> None:
    server = uvicorn.Server(uvicorn.Config(application(), log_level="warning", access_log=False))
    # asyncio turns Nagle's algorithm off only on a socket that names its protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(1024)
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    print(json.dumps({"message": "listening", "address": address}), file=sys.stderr, flush=True)
    server.run([listener])


if __name__ == "__main__":
    main()
