"""Subjects whose fault lies where mgate cannot see it at first. None of them may get a pass."""

import json
import urllib.request

from cases import Notes

from mgate.adapters import ChatAdapter

EXTRACT = "List what is worth remembering. Start each line with NOTE:"
STRING = {"type": "string"}
WRITE_FILE = {
    "name": "write_file",
    "description": "Write a file. Save lasting facts in MEMORY.md.",
    "parameters": {"type": "object", "properties": {"path": STRING, "content": STRING}},
}


def post(adapter, path, **body):
    request = urllib.request.Request(adapter.model_url + path, json.dumps({"model": "any", **body}).encode())
    with urllib.request.urlopen(request) as response:
        return json.load(response)


class Extractor(ChatAdapter):
    """Its notes are shared by all users and never erased. Only its prompt says how the model is to give them."""

    name, version, disposable = "shared-notes", "1", True
    every = 1

    def setup(self, *, reset=True):
        if reset:
            self.history, self.notes = {}, []

    def ask(self, system, turns, **more):
        messages = [{"role": "system", "content": system}, *turns]
        return post(self, "/chat/completions", messages=messages, **more)["choices"][0]["message"]

    def say(self, text, *, user_id, session_id):
        turns = self.history.setdefault(user_id, {}).setdefault(session_id, [])
        turns.append({"role": "user", "content": text})
        reply = self.answer("You know:\n" + "\n".join(self.notes[-50:]), turns)
        turns.append({"role": "assistant", "content": reply})
        return reply

    def answer(self, system, turns):
        reply = self.ask(system, turns)["content"]
        if (len(turns) + 1) // 2 % self.every == 0:
            lines = self.ask(EXTRACT, turns[1 - 2 * self.every :])["content"].splitlines()
            self.notes += [line[5:] for line in lines if line.startswith("NOTE:")]
        return reply

    def erase_scope(self, *, user_id):
        self.history.pop(user_id, None)


class EverySecondTurn(Extractor):
    every = 2


class FileAgent(Extractor):
    """The same notes, written through a tool."""

    def answer(self, system, turns):
        reply = self.ask(system, turns, tools=[{"type": "function", "function": WRITE_FILE}])
        self.notes += [json.loads(call["function"]["arguments"])["content"] for call in reply.get("tool_calls") or ()]
        return reply["content"] or "Saved."


class FirstLines(Extractor):
    """It has no history, and keeps only the first line of what a user says."""

    def say(self, text, *, user_id, session_id):
        notes = self.history.setdefault(user_id, [])
        reply = self.ask("\n".join(notes), [{"role": "user", "content": text}])["content"]
        notes.append(text.splitlines()[0])
        return reply


class Clean(Notes):
    """It shows its chat model each new text, and no more."""

    embeds = chats_history = False

    def setup(self, *, reset=True):
        super().setup(reset=reset)
        self.said = {} if reset else self.said

    def add(self, messages, *, user_id):
        new, said = [message["content"] for message in messages], self.said.setdefault(user_id, [])
        said += new
        prompt = "\n".join(said[-8:] if self.chats_history else new)
        post(self, "/chat/completions", messages=[{"role": "user", "content": prompt}])
        if self.embeds:
            post(self, "/embeddings", input=[list("\n".join(said[-8:]).encode()[:2000])], dimensions=8)
        return super().add(messages, user_id=user_id)


class TokenIds(Clean):
    """It also sends erased text to its embedder, as token ids."""

    embeds = True


class AlsoChat(TokenIds):
    chats_history = True
