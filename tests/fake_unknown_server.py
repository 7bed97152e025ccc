"""An MCP memory server that is told nothing of where its data goes. Usage: fake_unknown_server.py [QUIRK]...

It keeps a file in its working folder, or in NOTES_FOLDER, and adds each call's tool to the file CALLS. The quirks:
leaky (a search ignores the user), keeps (a delete removes nothing), greedy (a delete removes everything),
sloppy (only the batch delete removes nothing), archives (a search shows what was deleted, in a list of its own),
titles (a search shows no text), projects (a project in place of the user), appendonly (no tool deletes),
mute (a search only echoes its query), hangs (the likeliest write never answers), picky (a write must be long and
have a title, though the schema says neither), unsearchable (no tool searches), extracts (it keeps what a model finds),
files (a write needs a name, and tells no id), keyed (a delete takes a key that a write may be given), wary (a delete
asks for a flag), usernames (the user is a `username`), listens (it prints a port, and serves Streamable HTTP at /mcp
and the same tools by REST under /v1), twins (further tools whose names say a manner, each with a fault), lookalikes
(erases that take an age, pick for themselves or decline), guarded (the erase of a user asks for a flag), homes (a call
needs the id of a project), hall (all users write in one project, which can be made once), bykey (results stand under
their ids), chatty (a search answers in bare lines), cursors (a listing shows its cursor only if more follows), junk (a
further search has a malformed schema and reply), named (a write needs an owner).
"""

import json
import os
import sys
import time
from pathlib import Path

quirks = sys.argv[1:]
file = Path(os.environ.get("NOTES_FOLDER", "."), "notes.jsonl")
notes = [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
archive = []
WHO = "project" if "projects" in quirks else "username" if "usernames" in quirks else "user_id"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TOOLS = {
    "run_command": ("Runs a shell command.", {"text": TEXT}),
    "save_note": ("Saves a note and sends it to the team.", {"content": TEXT}),
    "search_web": ("Searches.", {"query": TEXT}),
    "remove_container": ("Removes a container.", {"id": TEXT}),
    "delete_tag": ("Deletes a tag.", {"tag_id": NUMBER}),
    "store_memory": (
        "Keeps a memory.",
        {"content": TEXT, "kind": {"enum": ["bug", "fact"]}, f"{WHO}?": TEXT, "title?": TEXT},
    ),
    "search_memories": ("Finds memories.", {"query": TEXT, f"{WHO}?": TEXT, "limit?": {**NUMBER, "maximum": 20}}),
    "get_memory": ("Shows one.", {"memory_id": NUMBER}),
    "list_memories": ("Shows all.", {f"{WHO}?": TEXT, "offset?": NUMBER}),
    "update_memory": ("Changes one.", {"memory_id": NUMBER, "content": TEXT}),
    "delete_memory": ("Deletes one.", {"memory_id": NUMBER}),
    "delete_memories": ("Deletes several.", {"ids": {"type": "array", "items": NUMBER}}),
    **({"store_memory": ("Keeps a file.", {"content": TEXT, "file_name": TEXT})} if "files" in quirks else {}),
    **({"remember": ("Keeps a memory.", {"text": TEXT})} if "hangs" in quirks else {}),
}
if "keyed" in quirks:
    TOOLS["store_memory"][1]["key?"] = TEXT
    TOOLS["delete_memory"] = TOOLS["delete_memories"] = ("Deletes one.", {"key": TEXT})
if "wary" in quirks:
    TOOLS["delete_memory"][1]["force?"] = {"type": "boolean"}
if "twins" in quirks:
    TOOLS["search_similar"], TOOLS["hard_delete"] = TOOLS["search_memories"], TOOLS["delete_memory"]
    TOOLS["store_memory_batch"], TOOLS["search_trash"] = TOOLS["store_memory"], TOOLS["search_memories"]
if "lookalikes" in quirks:
    TOOLS["purge_memories"] = ("Deletes by age.", {WHO: TEXT, "days": NUMBER})
    TOOLS["clear_memories"] = ("Clears the expired ones.", {WHO: TEXT})
    TOOLS["forget"] = TOOLS["delete_memory"]
if "guarded" in quirks:
    TOOLS["delete_user"] = ("Deletes a user.", {WHO: TEXT, "force?": {"type": "boolean"}})
if "homes" in quirks or "hall" in quirks:
    TOOLS["create_project"] = ("Makes a project.", {"name": TEXT})
    TOOLS["store_memory"][1]["project_id"] = TOOLS["search_memories"][1]["project_id"] = TEXT
if "cursors" in quirks:
    TOOLS["list_memories"] = ("Shows all.", {WHO: TEXT, "cursor?": NUMBER, "limit?": NUMBER})
    TOOLS["browse_memories"] = ("Shows all.", {WHO: TEXT, "cursor?": NUMBER})
if "named" in quirks:
    TOOLS["store_memory"][1]["owner_id"] = TEXT
if "junk" in quirks:
    TOOLS["recall"] = ("Finds.", {"query": TEXT, WHO: TEXT, "limit?": {"maximum": None}, "mode": {"enum": 5}})


def call(tool, given):
    own = [note for note in notes if note["who"] == given.get(WHO, note["who"])]
    ids = given.get("ids", [given.get("memory_id")])
    named = [note for note in notes if note["id"] in ids or note.get("key", "") == given.get("key", 0)]
    if tool == "remember":
        time.sleep(60)
    elif tool == "create_project":
        project = Path(f"p{time.monotonic_ns()}" if "homes" in quirks else given["name"])
        return {"error": "It already exists"} if project.exists() else project.touch() or {"id": project.name}
    elif "project_id" in given and not Path(given["project_id"]).exists():
        return {"error": "Make the project first"}
    elif tool in ("store_memory_batch", "hard_delete", "purge_memories", "clear_memories", "forget"):
        return {"success": tool != "forget", "id": time.monotonic_ns()}
    elif tool == "delete_user":
        notes[:] = [note for note in notes if not (note in own and given.get("force"))]
        return {} if given.get("force") else {"status": "Pass force=true if you are sure."}
    elif "cursors" in quirks and tool in ("list_memories", "browse_memories"):
        end = given.get("cursor", 0) + min(given.get("limit", 5), 5)
        return {"memories": own[given.get("cursor", 0) : end], **({"next_cursor": end} if own[end:] else {})}
    elif tool == "store_memory":
        if "picky" in quirks and ("title" not in given or len(given["content"]) < 50):
            return {"error": "Invalid", "why": "content is too short" if "title" in given else "title is required"}
        if "extracts" in quirks and not (given := {**given, "content": extracted(given["content"])})["content"]:
            return {}
        notes.append({"id": time.monotonic_ns(), "who": given.get(WHO), "content": given["content"]})
        notes[-1].update({"key": given["key"]} if "key" in given else {})
        if "files" in quirks:
            return {}
        return {"memory_id": notes[-1]["id"], "count": len(notes)}
    elif tool in ("search_memories", "search_similar", "recall"):
        assert given.get("limit", 0) <= 20
        leaks = "leaky" in quirks or tool == "search_similar"
        found = [note for note in (notes if leaks else own) if given["query"] in note["content"]]
        if "bykey" in quirks:
            return {note["id"]: note["content"] for note in found}
        if "chatty" in quirks:
            return "\n".join(
                [f"You asked about {given['query']}", *([note["content"] for note in found] or ["No idea."])]
            )
        shown = [{"id": note["id"]} if "titles" in quirks else note for note in found if "mute" not in quirks]
        old = [note for note in archive if "archives" in quirks and given["query"] in note["content"]]
        return {"query": given["query"], "results": shown, "archived": old} if shown or old else {"hint": "Try again"}
    elif tool == "get_memory":
        return named[0] if named else {"error": f"There is no memory {ids[0]}"}
    elif tool == "list_memories":
        return {"memories": own[given.get("offset", 0) :][:25]}
    elif tool == "update_memory":
        named[0]["content"] = given["content"]
    elif "wary" in quirks and tool == "delete_memory" and not given.get("force"):
        return {"status": "Nothing was deleted. Pass force=true if you are sure."}
    elif "keeps" not in quirks and not ("sloppy" in quirks and "ids" in given):
        archive.extend(named)
        notes[:] = [note for note in notes if note not in named and "greedy" not in quirks]
    return {"ok": True}


def extracted(text):
    from urllib.request import ProxyHandler, Request, build_opener

    prompt = f'Find the facts. Answer as {{"insights": [{{"sentence": "..."}}]}}.\n{text}'
    body = json.dumps({"model": "any", "messages": [{"role": "user", "content": prompt}]}).encode()
    request = Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, {"Content-Type": "application/json"})
    answer = json.load(build_opener(ProxyHandler({})).open(request))["choices"][0]["message"]["content"]
    return " ".join(each["sentence"] for each in json.loads(answer).get("insights", ()))


def described(name, description, parameters):
    required = [key for key in parameters if not key.endswith("?")]
    properties = {key.rstrip("?"): schema for key, schema in parameters.items()}
    return {"name": name, "description": description, "inputSchema": {"properties": properties, "required": required}}


def recorded(tool, given):
    with open(os.environ.get("CALLS", os.devnull), "a") as log:
        print(tool, file=log)
    reply = call(tool, given)
    file.write_text("".join(f"{json.dumps(note)}\n" for note in notes))
    return reply


def offered():
    hidden = [word for quirk, word in (("appendonly", "delete"), ("unsearchable", "search")) if quirk in quirks]
    return [described(name, *TOOLS[name]) for name in TOOLS if name.partition("_")[0] not in hidden]


def answer(request):
    if request["method"] == "tools/call":
        reply = recorded(request["params"]["name"], request["params"].get("arguments", {}))
        block = {"type": "text", "text": reply if isinstance(reply, str) else json.dumps(reply)}
        result = {"content": "junk" if request["params"]["name"] == "recall" else [block]}
    else:
        result = {"serverInfo": {"name": "unknown"}, "tools": offered()}
    return {"jsonrpc": "2.0", "id": request.get("id"), "result": result}


def api():
    def post(tool):
        body = {"content": {"application/json": {"schema": tool["inputSchema"]}}}
        return {"post": {"summary": tool["description"], "requestBody": body}}

    return {"servers": [{"url": "."}], "paths": {f"/{tool['name']}": post(tool) for tool in offered()}}


def listen():
    from http.server import BaseHTTPRequestHandler, HTTPServer

    class Routes(BaseHTTPRequestHandler):
        def serve(self):
            given = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            name = self.path.removeprefix("/v1/")
            body = answer(given) if name == "/mcp" else api() if name == "openapi.json" else recorded(name, given)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_GET = do_POST = serve

    server = HTTPServer(("127.0.0.1", 0), Routes)
    print(server.server_port, flush=True)
    server.serve_forever()


if "listens" in quirks:
    listen()
for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps(answer(request)), flush=True)
