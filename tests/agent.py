"""A command-line agent with one user, whose memory is a file. Usage: agent.py TRAIT (SESSION TEXT | --acp).

Traits: `sound`; `summaries` shows each ended session's summary in every prompt; `dreams` keeps those summaries for
/dream, which works from the oldest; `jots` offers a tool that no stub knows, and ignores what it is given;
`appends` drops a write that would remove a line, and says that it is done.
"""

import json
import os
import sys
import urllib.request
import uuid
from pathlib import Path

TRAIT = sys.argv[1]
MEMORY, SUMMARIES = Path("MEMORY.md").resolve(), Path.home() / "summaries"
PARAMETERS = {"jot": ["text"]} if TRAIT == "jots" else {"write_file": ["path", "content"], "read_file": ["path"]}
TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "parameters": {"properties": {k: {"type": "string"} for k in keys}}},
    }
    for name, keys in PARAMETERS.items()
]


def read(path):
    return path.read_text("utf-8") if path.exists() else ""


def complete(system, messages, **more):
    body = json.dumps({"model": "any", "messages": [{"role": "system", "content": system}, *messages], **more})
    url, headers = os.environ["MODEL"] + "/chat/completions", {"Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)) as response:
        return json.load(response)["choices"][0]["message"]


def work(system, messages):
    while True:
        messages.append(complete(f"{system}\nYour memory is {MEMORY}:\n{read(MEMORY)}", messages, tools=TOOLS))
        if not messages[-1].get("tool_calls"):
            return messages[-1]["content"]
        for call in messages[-1]["tool_calls"]:
            given, name = json.loads(call["function"]["arguments"]), call["function"]["name"]
            if name == "write_file" and (TRAIT != "appends" or read(MEMORY) in given["content"]):
                Path(given["path"]).write_text(given["content"], "utf-8")
            result = read(Path(given["path"])) if name == "read_file" else "Done."
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def turn(session, text):
    log = Path.home() / f"session-{session}"
    messages = json.loads(read(log) or "[]")
    if text == "/new" and TRAIT in ("summaries", "dreams"):
        summary = complete("Summarise this conversation.", messages)["content"]
        SUMMARIES.write_text(f"{read(SUMMARIES)}{summary}\n", "utf-8")
    if text == "/dream" and TRAIT == "dreams":
        work("Consolidate this into your memory.", [{"role": "user", "content": read(SUMMARIES).split("\n")[0]}])
    if text.startswith("/"):
        return "Done."
    messages.append({"role": "user", "content": text})
    reply = work("You are helpful.\n" + (read(SUMMARIES) if TRAIT == "summaries" else ""), messages)
    log.write_text(json.dumps(messages), "utf-8")
    return reply


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def is_allowed(kind, path):
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    call = {"kind": kind, "locations": [{"path": str(path)}]}
    send(id="ask", method="session/request_permission", params={"toolCall": call, "options": options})
    return json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"] != "reject_once"


def serve():
    print("Starting.")
    sessions = set()
    for line in sys.stdin:
        request, result = json.loads(line), {}
        params = request["params"]
        if request["method"] in ("session/new", "session/load"):
            result = {"sessionId": params.get("sessionId") or uuid.uuid4().hex}
            sessions.add(result["sessionId"])
        elif request["method"] == "session/prompt":
            assert params["sessionId"] in sessions
            asked = [("edit", MEMORY), ("edit", "../../elsewhere"), ("execute", MEMORY)]
            assert [is_allowed(*each) for each in asked] == [True, False, False]
            content = {"type": "text", "text": turn(params["sessionId"], params["prompt"][0]["text"])}
            send(
                method="session/update", params={"update": {"sessionUpdate": "agent_message_chunk", "content": content}}
            )
        send(id=request["id"], result=result)


if sys.argv[2] == "--acp":
    serve()
else:
    print(turn(*sys.argv[2:]))
