"""The Python SDK 1.x's own client for the Tasks of 2025-11-25, over HTTP and stdio."""

import asyncio
from contextlib import asynccontextmanager
from importlib.metadata import version

import pytest

from server import BINARY, Server

if not version("mcp").startswith("1."):
    pytest.skip("only the 1.x SDK has this client", allow_module_level=True)

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@asynccontextmanager
async def over_http(server):
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {server.token()}"}, trust_env=False) as http,
        streamable_http_client(server.mcp_url, http_client=http) as (read, write, _),
    ):
        yield read, write


def over_stdio(server):
    return stdio_client(StdioServerParameters(command=str(BINARY), args=["stdio"], env=server.env))


@asynccontextmanager
async def connect(transport, heard=None):
    async def approve(_context, params):
        return types.ElicitResult(action="accept", content={"approved": True, "comment": params.message})

    async def hear(message):
        if heard is not None and isinstance(message, types.ServerNotification):
            heard.put_nowait(message.root)

    async with (
        transport as (read, write),
        ClientSession(read, write, elicitation_callback=approve, message_handler=hear) as session,
    ):
        await session.initialize()
        yield session


async def call(session, tool, **arguments):
    return (await session.call_tool(tool, arguments)).structuredContent["data"]


async def start(session, tool, **arguments):
    return (await session.experimental.call_tool_as_task(tool, arguments, ttl=600_000)).task.taskId


async def collect(session, job):
    return (await session.experimental.get_task_result(job, types.CallToolResult)).structuredContent["data"]


@pytest.mark.parametrize("transport", [over_http, over_stdio])
def test_it_creates_polls_answers_cancels_and_collects_jobs(transport):
    async def play(server):
        heard = asyncio.Queue()
        async with connect(transport(server), heard) as session:
            task = {"name": "Migrate", "description": "Move the data over.", "implementationGuide": "Carefully."}
            planned = (await call(session, "split_tasks", updateMode="append", tasks=[task]))["tasks"][0]
            approval = await start(session, "request_approval", taskId=planned["id"], question="May I?")
            assert (await anext(session.experimental.poll_task(approval))).status == "input_required"
            verdict = await collect(session, approval)
            assert verdict["approved"] and verdict["comment"].startswith("May I?")

            cancelled = await start(session, "task_claim_next", robot_id="r1", wait_seconds=600)
            claim = await start(session, "task_claim_next", robot_id="r2", wait_seconds=600)
            assert (await session.experimental.cancel_task(cancelled)).status == "cancelled"
            while (told := (await heard.get()).params).taskId != cancelled:
                pass
            assert told.status == "cancelled"
            listed = {task.taskId: task.status for task in (await session.experimental.list_tasks()).tasks}
            assert listed == {approval: "completed", cancelled: "cancelled", claim: "working"}

        server.restart()
        async with connect(transport(server)) as session:
            created = await call(session, "task_create_task", zone_id="lobby", task_type="routine")
            assert [task.status async for task in session.experimental.poll_task(claim)] == ["completed"]
            assert (await collect(session, claim))["task"]["task_id"] == created["task"]["task_id"]

    with Server() as server:
        asyncio.run(asyncio.wait_for(play(server), 60))


def test_a_plain_wait_outlasts_the_five_seconds_of_silence_that_httpx_allows():
    async def play(server):
        async with connect(over_http(server)) as session:
            assert (await call(session, "task_claim_next", robot_id="r1", wait_seconds=6))["reason"] == "empty"

    with Server() as server:
        asyncio.run(asyncio.wait_for(play(server), 60))
