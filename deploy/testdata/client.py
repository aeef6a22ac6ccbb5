"""Tests an app through MCP's Python SDK, with the toolsets farm and files. Its arguments are a URL and a token."""

import asyncio
import base64
import re
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

FLOW = """name: note
package: dev.superfarm.notes
timeouts: {step: 1}
steps:
  - launch: dev.superfarm.notes
  - tap: "desc:New memo"
  - assert: "id:title"
"""


async def main(url, token):
    http = httpx2.AsyncClient(headers={"Authorization": "Bearer " + token}, timeout=120)
    async with Client(streamable_http_client(url, http_client=http)) as client:

        async def call(tool, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            print(tool, result.content[0].text[:2000], sep=": ", flush=True)
            assert result.is_error == fails
            return result.content[0].text if len(result.content) == 1 else result.content[1]

        assert "workdir=app write=true" in await call("list_workdirs")
        apk = re.search(r"^(\S+\.apk) size=", await call("find_files", workdir="app", pattern="*.apk"), re.M)[1]
        await call("install_from_workdir", workdir="app", path=apk, selector="1")
        assert "com.example.shop" in await call("list_apps", id=1)

        flow = {"workdir": "app", "path": "flows/note.yaml"}
        await call("create_directory", workdir="app", path="flows")
        revision = re.search(r"revision=(\w+)", await call("create_text_file", content=FLOW, **flow))[1]
        run = re.search(r"Task (t\d+)", await call("run_from_workdir", fails=True, selector="1", **flow))[1]
        report = await call("run_status", task_id=run)
        assert '2. failed: tap "desc:New memo"' in report and "New note" in report

        await call("edit_text_file", expected_revision=revision, old_text="New memo", new_text="New note", **flow)
        run = re.search(r"Task (t\d+)", await call("run_from_workdir", selector="1", **flow))[1]
        assert "3. done" in await call("run_status", task_id=run)
        await call("read_text_file", fails=True, workdir="app", path=".env")

        data = bytes(range(256)) * 32768  # 8 MiB
        await call("upload_binary_file", workdir="app", path="data.bin", data_base64=base64.b64encode(data).decode())
        assert base64.b64decode((await call("download_binary_file", workdir="app", path="data.bin")).resource.blob) == data

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["add_app_from_url"].meta["openai/fileParams"] == ["file"]
        attached = {"download_url": "https://builds.example.com/shop.apk?sig=a-signature", "file_id": "file-1", "mime_type": None}
        assert "app_id=com.example.shop-1" in await call("add_app_from_url", file=attached)
    print("all is well")


asyncio.run(main(*sys.argv[1:]))
