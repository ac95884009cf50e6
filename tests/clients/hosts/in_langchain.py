"""A LangChain agent on the adapter's default client, which opens a new session for each call."""

import asyncio
import os
import sys

from langchain.agents import create_agent
from langchain_mcp_adapters.callbacks import Callbacks
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI
from mcp.types import ElicitResult


async def approve(_context, _form, _call):
    return ElicitResult(action="accept", content={"approved": True, "comment": "By the form."})


async def main(url, prompt, *flags):
    headers = {"Authorization": f"Bearer {os.environ['TASKYARD_TOKEN']}"}
    client = MultiServerMCPClient(
        {"taskyard": {"transport": "http", "url": url, "headers": headers}},
        callbacks=Callbacks(on_elicitation=approve) if "--forms" in flags else None,
    )
    agent = create_agent(ChatOpenAI(model="scripted"), await client.get_tools())
    print((await agent.ainvoke({"messages": prompt}))["messages"][-1].content)


asyncio.run(main(*sys.argv[1:]))
