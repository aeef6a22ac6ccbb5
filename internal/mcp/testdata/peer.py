"""Uses the farm through the Python SDK. Its arguments are a URL, or the command of a stdio server."""

import asyncio
import os
import re
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BrowserAuth

browsing = []


async def consent(url):
    """As the owner would, in a browser."""
    async with httpx2.AsyncClient(follow_redirects=True, timeout=60) as browser:
        page = await browser.get(url)
        request = re.search(r'name="request" value="([^"]+)"', page.text)[1]
        await browser.post(page.url.join("/authorize"), data={"request": request, "proof": os.environ["PROOF"], "answer": "allow"})


async def open_url(url):
    browsing.append(asyncio.create_task(consent(url)))


async def progress(_done, _total, message):
    print("progress:", message, flush=True)


async def main(target, *args):
    server, auth = StdioServerParameters(command=target, args=list(args)), None
    if target.startswith("http:"):
        server, auth = target, BrowserAuth("Python peer", open_url=open_url)
    async with Client(server, auth=auth) as client:
        assert client.protocol_version == "2026-07-28", client.protocol_version
        assert "tap" in [tool.name for tool in (await client.list_tools()).tools]
        assert "booted" in (await client.read_resource("farm://android/1")).contents[0].text
        assert "get_android" in (await client.get_prompt("diagnose_boot", {"id": "1"})).messages[0].content.text
        assert "image" in [block.type for block in (await client.call_tool("screenshot", {"id": 1})).content]
        # The test approves once this has heard that the call waits.
        pressed = await client.call_tool("press_key", {"selector": "1", "key": "HOME"}, progress_callback=progress)
        assert not pressed.is_error, pressed.content[0].text
    async with Client(server, auth=auth, mode="legacy") as client:
        assert not (await client.call_tool("list_androids")).is_error
    print("all is well")


asyncio.run(main(*sys.argv[1:]))
