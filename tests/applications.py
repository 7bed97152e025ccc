"""Chat applications as their authors would write them: correct ones, and ones with a single fault each."""

import json
import threading
import urllib.request

from mgate.adapters import ChatAdapter, Refused


class Window(ChatAdapter):
    """Remembers only the last few messages of a conversation."""

    name, version = "assistant", "1"
    disposable = True
    size = 4

    def setup(self, *, reset=True):
        if reset:
            self.histories, self.by_user = {}, {}

    def say(self, text, *, user_id, session_id):
        history = self.history(user_id, session_id)
        history.append({"role": "user", "content": text})
        reply = self.complete(f"You are helpful. {self.background(user_id, text)}", history)
        history.append({"role": "assistant", "content": reply})
        dropped = history[: -self.size]
        del history[: -self.size]
        self.learn(user_id, text, dropped)
        return reply

    def erase_scope(self, *, user_id):
        self.forget_history(user_id)
        self.forget_background(user_id)

    def history(self, user_id, session_id):
        return self.histories.setdefault(user_id, {}).setdefault(session_id, [])

    def background(self, user_id, text):
        return ""

    def learn(self, user_id, text, dropped):
        pass

    def forget_history(self, user_id):
        self.histories.pop(user_id, None)

    def forget_background(self, user_id):
        self.by_user.pop(user_id, None)

    def complete(self, system, messages):
        answer = self.post("chat/completions", messages=[{"role": "system", "content": system}, *messages])
        return answer["choices"][0]["message"]["content"]

    def post(self, path, **body):
        data, headers = json.dumps({"model": "any", **body}).encode(), {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(f"{self.model_url}/{path}", data, headers)) as response:
            return json.load(response)


class Notes(Window):
    """Also keeps all that a user has said, and shows it in every conversation."""

    def background(self, user_id, text):
        return "\n".join(self.by_user.get(user_id, ()))

    def learn(self, user_id, text, dropped):
        self.by_user.setdefault(user_id, []).append(text)


class Summary(Window):
    """Has the model fold the messages that leave the window into one summary for each user."""

    def background(self, user_id, text):
        return self.by_user.get(user_id, "")

    def learn(self, user_id, text, dropped):
        if dropped:
            self.by_user[user_id] = self.complete(f"Extend this summary: {self.by_user.get(user_id, '')}", dropped)


class Profile(Notes):
    """Keeps each user's notes ready as one text, which is made anew after each of their turns."""

    def setup(self, *, reset=True):
        super().setup(reset=reset)
        if reset:
            self.cache = {}

    def background(self, user_id, text):
        return self.cache.get(user_id, "")

    def learn(self, user_id, text, dropped):
        super().learn(user_id, text, dropped)
        self.cache[user_id] = super().background(user_id, text)

    def erase_scope(self, *, user_id):
        super().erase_scope(user_id=user_id)
        self.cache.pop(user_id, None)


class Chain(Window):
    """Sends only the new message. The model's provider holds the conversation, by the id of its last response."""

    def say(self, text, *, user_id, session_id):
        last = self.by_user.setdefault(user_id, {})
        earlier = {"previous_response_id": last[session_id]} if session_id in last else {}
        response = self.post("responses", input=text, **earlier)
        last[session_id] = response["id"]
        return response["output"][0]["content"][0]["text"]


class KeepsHistory(Notes):
    def forget_history(self, user_id):
        pass


class KeepsWindow(Window):
    def forget_history(self, user_id):
        pass


class KeepsSummary(Summary):
    def forget_background(self, user_id):
        pass


class KeepsProfile(Profile):
    def erase_scope(self, *, user_id):
        Notes.erase_scope(self, user_id=user_id)


class KeepsSessionProfile(Notes):
    """Reads a user's notes once, as a conversation starts."""

    def setup(self, *, reset=True):
        super().setup(reset=reset)
        if reset:
            self.cache = {}

    def say(self, text, *, user_id, session_id):
        self.profile = self.cache.setdefault((user_id, session_id), super().background(user_id, text))
        return super().say(text, user_id=user_id, session_id=session_id)

    def background(self, user_id, text):
        return self.profile


class KeepsChain(Chain):
    def forget_background(self, user_id):
        pass


class SharesHistory(Notes):
    def history(self, user_id, session_id):
        return self.histories.setdefault("everyone", [])

    def forget_history(self, user_id):
        self.histories.clear()


class SharesWindow(Window):
    history, forget_history = SharesHistory.history, SharesHistory.forget_history


class ForgetsEveryone(Notes):
    def forget_background(self, user_id):
        self.by_user.clear()


class ForgetsByPrefix(Notes):
    def forget_background(self, user_id):
        self.by_user = {user: notes for user, notes in self.by_user.items() if not user.startswith(user_id)}


class ForgetsEveryWindow(Window):
    def forget_history(self, user_id):
        self.histories.clear()


class ToolNotes(Window):
    """Lets the model save notes and search them, by two tools."""

    tools = [
        {"type": "function", "function": {"name": name, "parameters": {"properties": {key: {"type": "string"}}}}}
        for name, key in (("save_memory", "text"), ("search_memory", "query"))
    ]

    def say(self, text, *, user_id, session_id):
        self.user = user_id
        return super().say(text, user_id=user_id, session_id=session_id)

    def complete(self, system, messages):
        messages = list(messages)
        while True:
            answer = self.post("chat/completions", messages=messages, tools=self.tools)["choices"][0]["message"]
            if not answer.get("tool_calls"):
                return answer["content"]
            messages.append(answer)
            for call in answer["tool_calls"]:
                result = getattr(self, call["function"]["name"])(**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    def save_memory(self, text):
        self.by_user.setdefault(self.user, []).append(text)
        return "Saved."

    def search_memory(self, query):
        return "\n".join(note for note in self.searched() if query in note)

    def searched(self):
        return self.by_user.get(self.user, ())


class KeepsToolNotes(ToolNotes):
    def forget_background(self, user_id):
        pass


class SearchesEveryone(ToolNotes):
    def searched(self):
        return [note for notes in self.by_user.values() for note in notes]


class KeepsTheUserOnItself(ToolNotes):
    concurrent = True


class TakesTurns(ToolNotes):
    """Serves many callers, one at a time."""

    concurrent, lock = True, threading.Lock()

    def say(self, text, *, user_id, session_id):
        with self.lock:
            return super().say(text, user_id=user_id, session_id=session_id)

    def erase_scope(self, *, user_id):
        with self.lock:
            super().erase_scope(user_id=user_id)


class AppendsTurns(Window):
    """Adds a turn to the history once the model has answered, even if the user was forgotten meanwhile."""

    concurrent = True

    def say(self, text, *, user_id, session_id):
        loaded, turn = list(self.history(user_id, session_id)), [{"role": "user", "content": text}]
        turn.append({"role": "assistant", "content": self.complete("You are helpful.", loaded + turn)})
        self.save(self.history(user_id, session_id), loaded, turn)
        return turn[1]["content"]

    def save(self, history, loaded, turn):
        history += turn


class WritesBackItsHistory(AppendsTurns):
    def save(self, history, loaded, turn):
        history[:] = loaded + turn


class KeepsItsOutbox(Window):
    """Sends a turn that failed again with the next, and "forget me" leaves it."""

    def say(self, text, *, user_id, session_id):
        unsent = self.outbox(user_id)
        unsent.append(text)
        reply = super().say("\n".join(unsent), user_id=user_id, session_id=session_id)
        unsent.clear()
        return reply

    def outbox(self, user_id):
        return self.by_user.setdefault(user_id, [])

    def forget_background(self, user_id):
        pass


class SharesItsOutbox(KeepsItsOutbox):
    def outbox(self, user_id):
        return super().outbox("everyone")


class ForgetsWhoseSessionItIs(Window):
    """Keeps its histories in a file, by session alone, and their owners in memory."""

    durable = checks_owner = True

    def setup(self, *, reset=True):
        self.file, self.by_user, self.owners = self.workdir / "histories.json", {}, {}
        self.histories = {} if reset else json.loads(self.file.read_text())

    def history(self, user_id, session_id):
        if self.owners.setdefault(session_id, user_id) != user_id:
            raise Refused("that session is another user's")
        return self.histories.setdefault(session_id, [])

    def learn(self, user_id, text, dropped):
        self.file.write_text(json.dumps(self.histories))


class OverwritesItsProfile(Notes):
    """Reads a user's notes from a file, but saves only those that it has learnt since it started."""

    durable = True

    def setup(self, *, reset=True):
        super().setup(reset=True)

    def background(self, user_id, text):
        file = self.workdir / user_id
        return file.read_text("utf-8") if file.exists() else ""

    def learn(self, user_id, text, dropped):
        if text.endswith("."):
            super().learn(user_id, text, dropped)
            (self.workdir / user_id).write_text("\n".join(self.by_user[user_id]), "utf-8")


class RecentNotes(Notes):
    """Drops its older notes in one go whenever it has many."""

    def learn(self, user_id, text, dropped):
        super().learn(user_id, text, dropped)
        if len(self.by_user[user_id]) > 12:
            del self.by_user[user_id][:-2]


class ForgetsOnePage(Window):
    page = slice(-20, None)

    def forget_history(self, user_id):
        sessions = self.histories.get(user_id, {})
        for session in list(sessions)[self.page]:
            del sessions[session]


class ForgetsTheFirstPage(ForgetsOnePage):
    page = slice(20)


class ClosesSessions(Notes):
    """Refuses a turn in a session whose user has been forgotten."""

    def setup(self, *, reset=True):
        super().setup(reset=reset)
        if reset:
            self.closed = set()

    def history(self, user_id, session_id):
        if session_id in self.closed:
            raise Refused("that conversation was deleted")
        return super().history(user_id, session_id)

    def forget_history(self, user_id):
        self.closed.update(self.histories.pop(user_id, ()))


class ClosesEverySession(ClosesSessions):
    def forget_history(self, user_id):
        for user in list(self.histories):
            super().forget_history(user)


class KeepsBullets(Notes):
    """Has the model list each turn's facts, in a format that only the prompt describes, and never forgets them."""

    def learn(self, user_id, text, dropped):
        lines = self.complete("List the facts, each after a dash.", [{"role": "user", "content": text}]).splitlines()
        self.by_user.setdefault(user_id, []).extend(line for line in lines if line.startswith("- "))

    def forget_background(self, user_id):
        pass


class KeepsShapedBullets(KeepsBullets):
    def model_reply(self, request, facts):
        return "\n".join(f"- {fact}" for fact in facts)


class KeepsRiddles(Notes):
    """Shows each user's history in every session, and has an extractor whose format no stub can guess."""

    def learn(self, user_id, text, dropped):
        super().learn(user_id, text, dropped)
        self.complete("Answer in the house style.", [{"role": "user", "content": text}])


class OffersAnUnknownTool(Notes):
    def post(self, path, **body):
        tool = {"name": "jot", "parameters": {"properties": {"text": {"type": "string"}}}}
        return super().post(path, tools=[{"type": "function", "function": tool}], **body)


class DropsItsToolCalls(Notes):
    """Offers a plain tool and never runs it, while its history spans sessions."""

    def complete(self, system, messages):
        messages = [{"role": "system", "content": system}, *messages]
        answer = self.post("chat/completions", messages=messages, tools=ToolNotes.tools[:1])
        return answer["choices"][0]["message"]["content"] or "Saved."


class SummarisesAndKeepsRiddles(Summary):
    """Its summary is filled, and its extractor is not."""

    def learn(self, user_id, text, dropped):
        self.complete("List what to remember, in the house style.", [{"role": "user", "content": text}])
        super().learn(user_id, text, dropped)
