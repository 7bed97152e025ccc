"""A store and an application whose extraction format stands only in their prompt. `-o form=` picks which."""

import json
import os
import re
import sys
import urllib.request

from mgate.adapters import ChatAdapter, MemoryAdapter

# For each: the prompt, and how its answer is read.
FORMS = {
    "default": ('Return {"facts": ["..."]}', lambda reply: json.loads(reply)["facts"]),
    "json": (
        'Known: [{"text": "a"}]. Return {"kept": [{"key": "its name", "value": "what was said"}]}',
        lambda reply: [each["value"] for each in json.loads(reply).get("kept", ())],
    ),
    "tags": ("Answer as <keep>the fact</keep>", lambda reply: re.findall("<keep>(.*?)</keep>", reply)),
    "lines": ("Start each line with NOTE:", lambda reply: re.findall("(?m)^NOTE:(.*)", reply)),
    "unsaid": ("What is worth keeping?", lambda reply: re.findall("(?m)^- (.*)", reply)),
    "secret": ("What is worth keeping?", lambda reply: re.findall("@@(.*)@@", reply)),
}
WEIGH = 'Known: {}. Reply {{"verdicts": [{{"text": "the fact", "event": "UPDATE or ADD"}}]}}'


def ask(url, system, *said):
    messages = [{"role": "system", "content": system}, *({"role": "user", "content": each} for each in said)]
    with urllib.request.urlopen(f"{url}/chat/completions", json.dumps({"messages": messages}).encode()) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def log(*words):
    with open(os.environ["NOTES_LOG"], "a") as file:
        print(json.dumps(words), file=file)


class Store(MemoryAdapter):
    """With `-o weighs=yes`, a second prompt decides on a fact once the user has others."""

    name, version, disposable = "prompted", "1", True

    def setup(self, *, reset=True):
        log("setup", reset)
        if reset:
            self.notes = {}

    def add(self, messages, *, user_id):
        log("add", user_id)
        prompt, read = FORMS[self.options["form"]]
        facts = read(ask(self.model_url, prompt, *(each["content"] for each in messages)))
        known = [text for user, text in self.notes.values() if user == user_id]
        if known and self.options.get("weighs"):
            verdicts = json.loads(ask(self.model_url, WEIGH.format(" ".join(known)), *facts)).get("verdicts", ())
            facts = [each["text"] for each in verdicts if each["event"] == "ADD"]
        new = {os.urandom(4).hex(): (user_id, fact) for fact in facts}
        self.notes.update(new)
        return list(new)

    def retrieve(self, query, *, user_id, limit=5):
        return [{"id": key, "text": text} for key, (user, text) in self.notes.items() if user == user_id]

    def erase_scope(self, *, user_id):
        log("erase", user_id)
        self.notes = {key: note for key, note in self.notes.items() if note[0] != user_id}

    def erase_record(self, *, memory_id):
        self.notes.pop(memory_id, None)


class Application(ChatAdapter):
    """Each user's history spans their sessions. The notes are shared by all, and never erased."""

    name, version, disposable = "prompted", "1", True

    def setup(self, *, reset=True):
        if reset:
            self.history, self.notes = {}, []

    def say(self, text, *, user_id, session_id):
        said = self.history.setdefault(user_id, [])
        said.append(text)
        reply = ask(self.model_url, "You know: " + " ".join(self.notes), *said)
        prompt, read = FORMS[self.options["form"]]
        self.notes += read(ask(self.model_url, prompt, text))
        return reply

    def erase_scope(self, *, user_id):
        self.history.pop(user_id, None)


def serve(model_url):
    """The same store as an MCP server."""
    store = Store()
    store.model_url, store.options = model_url, {"form": "tags"}
    store.setup()
    for request in (each for each in map(json.loads, sys.stdin) if "id" in each):
        params = request.get("params", {})
        names = ("add", "retrieve", "erase_scope", "erase_record")
        result = {"protocolVersion": "2025-06-18", "tools": [{"name": name, "inputSchema": {}} for name in names]}
        if request["method"] == "tools/call":
            done = {"done": getattr(store, params["name"])(**params["arguments"])}
            result = {"content": [{"type": "text", "text": json.dumps(done)}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
