#!/usr/bin/env python3
"""Write a note on Android 1 through MCP, as an agent would. docs/start-agents.md runs it.

    pip install 'mcp>=2'
    python3 agent.py

Your model goes where the four calls are: give it `session.list_tools()`, and pass its calls on.
"""

import asyncio
import json
import re
import subprocess
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

APP = "dev.superfarm.notes"  # the simulator's; name your own


async def call(session, tool, **arguments):
    """Prints a call's answer, and returns whether it worked. One that takes long answers with a handle."""

    async def show(_progress, _total, message):
        print(message, flush=True)

    result = await session.call_tool(tool, arguments, progress_callback=show)
    text = "\n".join(part.text for part in result.content if part.type == "text")
    while handle := re.search(r'wait_for_task with task_id "(call-\w+)"', text):
        result = await session.call_tool("wait_for_task", {"task_id": handle[1]})
        text = "\n".join(part.text for part in result.content if part.type == "text")
    print(f"{tool}: {text}", flush=True)
    return not result.is_error


async def main():
    launch = json.loads(subprocess.run(["sf", "mcp", "config", "other", "-q"], check=True, stdout=subprocess.PIPE).stdout)
    async with stdio_client(StdioServerParameters(**launch)) as streams, ClientSession(*streams) as session:
        await session.initialize()
        return (
            await call(session, "launch_app", selector="1", package=APP)
            and await call(session, "tap", selector="1", element="New note")
            and await call(session, "type_text", selector="1", element="id:title", text="From an agent")
            and await call(session, "tap", selector="1", element="Save")
        )


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
