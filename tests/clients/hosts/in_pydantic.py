"""A Pydantic AI agent with taskyard as its toolset."""

import os
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset


async def approve(_message, _form, _params, _context):
    return {"approved": True, "comment": "By the form."}


def main(url, prompt, *flags):
    headers = {"Authorization": f"Bearer {os.environ['TASKYARD_TOKEN']}"}
    toolset = MCPToolset(url, headers=headers, elicitation_handler=approve if "--forms" in flags else None)
    print(Agent("openai-chat:scripted", toolsets=[toolset]).run_sync(prompt).output)


main(*sys.argv[1:])
