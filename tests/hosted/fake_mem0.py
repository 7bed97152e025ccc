"""mem0's platform API. Each message becomes one memory, and a deleted memory keeps its history."""

from hosted.fake import PAGE, Fake, new_id, now, ranked

ENTITIES = ("user_id", "app_id", "run_id")
# The state of a memory that a read leaves out, unless it names this option.
HIDDEN = {"merged": "include_merged", "expired": "show_expired"}


class FakeMem0(Fake):
    scheme = "Token"

    def __init__(self):
        self.users, self.memories, self.history, self.profiles = set(), {}, {}, {}
        super().__init__()

    def plant(self, user_id, text, **more):
        memory = {"id": new_id(), "memory": text, "user_id": user_id, "created_at": now(), **more}
        self.users.add(user_id)
        self.memories[memory["id"]] = memory
        self.history[memory["id"]] = [{"memory_id": memory["id"], "event": "ADD", "new_memory": text}]
        return {"id": memory["id"], "event": "ADD", "data": {"memory": text}}

    def holdings(self):
        return {user: [memory["memory"] for memory in self.of({"user_id": user})] for user in self.users}

    def of(self, filters):
        wanted = [pair for part in filters.get("AND", [filters]) for pair in part.items() if pair[0] in ENTITIES]
        return [m for m in self.memories.values() if all(value in ("*", m.get(key)) for key, value in wanted)]

    def visible(self, given):
        def is_shown(memory):
            state = "expired" if memory.get("expiration_date", "9") < now()[:10] else memory.get("state")
            return given.get(HIDDEN[state]) if state in HIDDEN else not (state and given.get("latest_only"))

        return list(filter(is_shown, self.of(given["filters"])))

    def add(self, given):
        if any(message["role"] not in ("user", "assistant", "system") for message in given["messages"]):
            return 400, {"message": "no such role"}, {}
        more = {key: given[key] for key in (*ENTITIES[1:], "expiration_date") if key in given}

        def work():
            return [self.plant(given["user_id"], message["content"], **more) for message in given["messages"]]

        if given["infer"]:
            return {"status": "PENDING", "event_id": self.queue(work)}
        return {"status": "SUCCEEDED", "event_id": new_id(), "results": work()}

    def update(self, given, memory_id):
        self.memories[memory_id]["memory"] = given["text"]
        return self.memories[memory_id]

    def event(self, given, event_id):
        job = self.poll(event_id)
        return {"id": event_id, "status": job.state.upper(), "results": job.result}

    def search(self, given):
        found = ranked(given["query"], self.visible(given), lambda memory: memory["memory"])
        return {"results": [{**memory, "score": 1 / rank} for rank, memory in enumerate(found[: given["top_k"]], 1)]}

    def listed(self, given):
        found, size = self.visible(given), min(PAGE, int(given["page_size"]))
        end = int(given["page"]) * size
        following = f"{self.url}/v3/memories/?page={int(given['page']) + 1}" if end < len(found) else None
        return {"count": len(found), "next": following, "results": found[end - size : end]}

    def delete(self, given, memory_id):
        del self.memories[memory_id]
        return {"message": "deleted"}

    def batch(self, given, change):
        for each in given["memories"]:
            change(each, each["memory_id"])
        return {"message": "done"}

    def profile(self, given, user_id):
        profile = self.profiles.get(user_id)
        return {"entity_id": user_id, "profile": profile or {}, "status": "succeeded" if profile else "not_enabled"}

    def entities(self, given):
        return {"results": [{"type": "user", "name": user} for user in self.users]}

    def wipe(self, filters):
        for memory in self.of(filters):
            del self.memories[memory["id"]]

    def delete_all(self, given):
        return {"message": "queued", "event_id": self.queue(lambda: self.wipe(given))}

    def delete_user(self, given, user_id):
        def work():
            self.users.remove(user_id)
            self.wipe({"user_id": user_id})

        if user_id not in self.users:
            raise KeyError(user_id)
        return {"message": "queued", "event_id": self.queue(work)}

    routes = (
        ("GET", "/v1/ping/", lambda self, given: {"org_id": "o", "project_id": "p", "user_email": "a@example.com"}),
        ("POST", "/v3/memories/add/", add),
        ("GET", "/v1/event/{}/", event),
        ("POST", "/v3/memories/search/", search),
        ("POST", "/v3/memories/", listed),
        ("GET", "/v1/memories/{}/history/", lambda self, given, memory_id: self.history[memory_id]),
        ("GET", "/v1/memories/{}/", lambda self, given, memory_id: self.memories[memory_id]),
        ("PUT", "/v1/memories/{}/", update),
        ("DELETE", "/v1/memories/{}/", delete),
        ("DELETE", "/v1/memories/", delete_all),
        ("PUT", "/v1/batch/", lambda self, given: self.batch(given, self.update)),
        ("DELETE", "/v1/batch/", lambda self, given: self.batch(given, self.delete)),
        ("GET", "/v1/entities/", entities),
        ("GET", "/v2/entities/user/{}/profile/", profile),
        ("DELETE", "/v2/entities/user/{}/", delete_user),
    )
