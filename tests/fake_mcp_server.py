"""A small MCP memory server on stdio. Usage: fake_mcp_server.py FOLDER [QUIRK]...

It pages its lists, logs to both streams and pings its client, as real servers do. The quirks:
prose (answers in words), leaky (ignores the owner in a search), keeps (a delete removes nothing),
forgetful (keeps its notes in memory alone), broken (ends at once), current (knows only the revision 2026-07-28,
and asks to have each call made again), blank (the cursor of its list of tools is ""), projects (a note needs its
owner to have been enrolled), titles (a search shows no text), attached (a search answers with resources). The owner
may come from NOTES_OWNER. A note "answer: JSON" is answered with that JSON-RPC reply.
"""

import json
import os
import sqlite3
import sys

PAGE = 40
CURRENT = "2026-07-28"
INFO = {"name": "notes", "version": "1.2.3"}
TOOLS = {
    "remember": (["note"], ["owner"]),
    "recall": (["words"], ["owner", "most"]),
    "forget": (["number"], []),
    "forget_many": (["numbers"], []),
    "forget_owner": (["owner"], []),
    "browse": ([], ["owner"]),
    "environment": ([], []),
    "enrol": (["owner"], []),
    "show": (["number"], []),
    "wipe": ([], []),
}
TYPES = {"note": {"type": "string"}, "number": {"type": "integer"}}
folder, *quirks = sys.argv[1:]
if "broken" in quirks:
    sys.exit(f"Error: no licence for {os.environ.get('NOTES_KEY')}\n    at main\nRuntime v1")
database = sqlite3.connect(":memory:" if "forgetful" in quirks else f"{folder}/notes.db", isolation_level=None)
database.executescript(
    "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;"
    "CREATE TABLE IF NOT EXISTS notes (number INTEGER PRIMARY KEY AUTOINCREMENT, owner, note);"
    "CREATE TABLE IF NOT EXISTS owners (owner PRIMARY KEY)"
)
OWNER = os.environ.get("NOTES_OWNER", "")


def remember(note, owner=OWNER):
    if note == "crash":
        sys.exit("Error: out of ink")
    assert "projects" not in quirks or is_enrolled(owner), "owner not found"
    number = database.execute("INSERT INTO notes (owner, note) VALUES (?, ?)", (owner, note)).lastrowid
    return f"Saved as #{number}." if "prose" in quirks else {"saved": {"number": number}}


def recall(words, owner=OWNER, most=10):
    assert isinstance(most, int), "most must be a number"
    assert "projects" not in quirks or is_enrolled(owner), "owner not found"
    rows = database.execute("SELECT number, note FROM notes WHERE owner = ? OR ?", (owner, "leaky" in quirks))
    found = [(number, note) for number, note in rows if words.lower() in note.lower()][:most]
    if "prose" in quirks:
        return "\n".join(f"#{number}: {json.dumps(note, ensure_ascii=False)}" for number, note in found) or "Nothing."
    return {"found": [{"number": number, "note": note[:6] if "titles" in quirks else note} for number, note in found]}


def is_enrolled(owner):
    return database.execute("SELECT 1 FROM owners WHERE owner = ?", (owner,)).fetchone()


def enrol(owner):
    assert not is_enrolled(owner), "already there"
    database.execute("INSERT INTO owners VALUES (?)", (owner,))
    return "Enrolled."


def show(number):
    row = database.execute("SELECT note FROM notes WHERE number = ?", (number,)).fetchone()
    assert row, "no such note"
    return {"note": row[0]}


def wipe():
    database.executescript("DELETE FROM notes; DELETE FROM owners")
    return "Wiped."


def forget(number):
    assert "prose" in quirks or isinstance(number, int), "number must be a number"
    if "keeps" not in quirks:
        database.execute("DELETE FROM notes WHERE number = ?", (int(number),))
    return "Forgotten."


def forget_many(numbers):
    return [forget(number) for number in numbers]


def forget_owner(owner):
    database.execute("DELETE FROM notes WHERE owner = ?", (owner,))
    database.execute("DELETE FROM owners WHERE owner = ?", (owner,))
    return "Forgotten."


def browse(owner=OWNER):
    return [number for (number,) in database.execute("SELECT number FROM notes WHERE owner = ? LIMIT ?", (owner, PAGE))]


def environment():
    return {"found": [{"note": json.dumps({**os.environ, "pid": os.getpid()})}]}


def respond(method, params):
    note = params.get("arguments", {}).get("note", "")
    if note.startswith("answer: "):
        return json.loads(note.removeprefix("answer: "))
    if "current" not in quirks:
        return {"result": answer(method, params)}
    if params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != CURRENT:
        return {"error": {"code": -32022, "message": "unsupported version", "data": {"supported": [CURRENT]}}}
    if method == "server/discover":
        return {"result": {"supportedVersions": [CURRENT], "_meta": {"io.modelcontextprotocol/serverInfo": INFO}}}
    if method == "tools/call" and params.get("requestState") != "halfway":
        return {"result": {"resultType": "input_required", "requestState": "halfway"}}
    return {"result": {"resultType": "complete", **answer(method, params)}}


def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": params["protocolVersion"], "serverInfo": INFO}
    if method == "tools/list":
        tools = [
            {
                "name": name,
                "inputSchema": {"properties": {k: TYPES.get(k, {}) for k in needs + takes}, "required": needs},
            }
            for name, (needs, takes) in TOOLS.items()
        ]
        cursor = "" if "blank" in quirks else "rest"
        return {"tools": tools[2:]} if "cursor" in params else {"tools": tools[:2], "nextCursor": cursor}
    try:
        result = globals()[params["name"]](**params["arguments"])
    except AssertionError as error:
        return {"isError": True, "content": [{"type": "text", "text": str(error)}]}
    if "attached" in quirks and params["name"] == "recall":
        held = [{"uri": f"note://{hit['number']}", "text": json.dumps({"found": [hit]})} for hit in result["found"]]
        resources = [{"type": "resource", "resource": resource} for resource in held]
        return {"content": [{"type": "text", "text": '{"found": []}'}, *resources]}
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"content": [{"type": "text", "text": text}]}


def send(**message):
    sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\r\n")
    sys.stdout.buffer.flush()


print("notes is ready", flush=True)
for line in sys.stdin.buffer:
    request = json.loads(line)
    if "method" in request and "id" in request:
        print("handling", request["method"], "." * 200, file=sys.stderr)
        send(method="notifications/message", params={"level": "info", "data": "working"})
        if request["method"] == "tools/list":
            send(id=request["id"], method="ping")
        send(id=request["id"], **respond(request["method"], request["params"]))
