"""The Python SDK's own OAuth client, given nothing but the URL of /mcp. It runs on both major versions."""

import asyncio
from contextlib import asynccontextmanager
from importlib.metadata import version
from urllib.parse import parse_qsl, urlsplit

from mcp.client.streamable_http import streamable_http_client

from issuer import Issuer
from server import PATIENCE_SECONDS, Server

if version("mcp").startswith("1."):
    import httpx
    from mcp import ClientSession
    from mcp.client.auth import OAuthClientProvider
    from mcp.shared.auth import OAuthClientMetadata

    class Storage:
        tokens = client = None

        async def get_tokens(self):
            return self.tokens

        async def set_tokens(self, tokens):
            self.tokens = tokens

        async def get_client_info(self):
            return self.client

        async def set_client_info(self, client):
            self.client = client

    @asynccontextmanager
    async def sign_in(url):
        returned = {}

        async def browse(login):
            async with httpx.AsyncClient(trust_env=False) as browser:
                returned.update(parse_qsl(urlsplit((await browser.get(login)).headers["location"]).query))

        async def callback():
            return returned["code"], returned["state"]

        metadata = OAuthClientMetadata(redirect_uris=["http://127.0.0.1/callback"])
        auth = OAuthClientProvider(url, metadata, Storage(), browse, callback)
        async with (
            httpx.AsyncClient(auth=auth, trust_env=False) as http,
            streamable_http_client(url, http_client=http) as (read, write, _),
            ClientSession(read, write) as session,
        ):
            await session.initialize()
            yield session

else:
    import httpx2 as httpx
    from mcp import Client
    from mcp.client.oauth import BrowserAuth

    @asynccontextmanager
    async def sign_in(url):
        async with httpx.AsyncClient(follow_redirects=True, trust_env=False) as browser, asyncio.TaskGroup() as tabs:

            async def browse(login):
                tabs.create_task(browser.get(login))

            async with (
                httpx.AsyncClient(auth=BrowserAuth("test", open_url=browse), trust_env=False) as http,
                Client(streamable_http_client(url, http_client=http)) as client,
            ):
                yield client


async def call(client, tool, **arguments):
    envelope = (await client.call_tool(tool, arguments)).model_dump(by_alias=True)["structuredContent"]
    assert envelope["success"], envelope
    return envelope["data"]


async def until_refused(url, token):
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        while (await http.post(url)).status_code != 401:
            await asyncio.sleep(0.05)


def test_the_client_finds_its_login_from_a_401_and_stays_in_across_a_key_rotation():
    async def work(issuer, server):
        async with sign_in(server.mcp_url) as client:
            task = (await call(client, "task_create_task", zone_id="lobby", task_type="routine"))["task"]

            issuer.rotate("ES256")
            await until_refused(server.mcp_url, issuer.issued[0]["token"])

            assert (await call(client, "task_get_task", task_id=task["task_id"]))["task"]["tenant_id"] == "acme"

    quick = {"TASKYARD_OIDC_KEYS_MAX_AGE_SECONDS": "1", "TASKYARD_OIDC_KEYS_MIN_REFETCH_SECONDS": "0"}
    with Issuer() as issuer, Server(TASKYARD_OIDC_ISSUER=issuer.url, **quick) as server:
        asyncio.run(asyncio.wait_for(work(issuer, server), PATIENCE_SECONDS))

    assert [issued["alg"] for issued in issuer.issued] == ["RS256", "ES256"]
    for issued in issuer.issued:
        assert issued["aud"] == server.mcp_url
        assert "fleet:manage" in issued["scope"] and "admin" not in issued["scope"]
