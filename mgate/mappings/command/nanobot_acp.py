"""Keeps nanobot alive, since importing it is most of a turn. A script for nanobot's own interpreter.

It answers as much of the Agent Client Protocol as mgate asks for. Like `nanobot agent --message`, each turn builds the
agent anew and closes it, which waits for its background work.
"""

import asyncio
import importlib
import json
import sys
import uuid
from pathlib import Path
from typing import Any


async def take_turn(session: str, text: str) -> str:
    async with importlib.import_module("nanobot").Nanobot.from_config() as bot:
        return str((await bot.run(text, session_key=f"cli:{session}")).content)


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve() -> None:
    # Its command line furnishes the workspace, and its SDK does not.
    importlib.import_module("nanobot.utils.helpers").sync_workspace_templates(Path.cwd(), silent=True)
    for request in map(json.loads, sys.stdin):
        params = request["params"]
        if request["method"] == "session/prompt":
            content = {"type": "text", "text": asyncio.run(take_turn(params["sessionId"], params["prompt"][0]["text"]))}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            send(method="session/update", params={"update": update})
        send(id=request["id"], result={"sessionId": uuid.uuid4().hex})


if __name__ == "__main__":
    serve()
