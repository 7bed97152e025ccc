"""Zep Cloud's v2 and v4 APIs over one set of graphs. An episode yields an edge, a node and an observation."""

from hosted.fake import PAGE, Fake, new_id, now, ranked

TEXT = {"edges": "fact", "nodes": "summary", "episodes": "content", "observations": "summary"}


class FakeZep(Fake):
    scheme = "Api-Key"

    def __init__(self):
        self.users = {}
        super().__init__()

    def plant(self, user_id, text):
        self.create_user({"user_id": user_id})
        self.poll_to_end(self.ingest(self.users[user_id], {"data": text})["uuid"])

    def poll_to_end(self, job_id):
        while self.poll(job_id).state == "pending":
            pass

    def holdings(self):
        return {name: [episode["content"] for episode in user["episodes"]] for name, user in self.users.items()}

    def create_user(self, given):
        if given["user_id"] in self.users:
            return 400, {"message": "the user exists"}, {}
        self.users[given["user_id"]] = {"uuid": new_id(), "graph_uuid": new_id(), **{scope: [] for scope in TEXT}}
        return self.get_user(given)

    def get_user(self, given, user_id=None):
        user_id = user_id or given["user_id"]
        return {"user_id": user_id, **{key: self.users[user_id][key] for key in ("uuid", "graph_uuid")}}

    def owner(self, key, value):
        return {user[key]: name for name, user in self.users.items()}[value]

    def graph(self, graph_uuid):
        return self.users[self.owner("graph_uuid", graph_uuid)]

    def ingest(self, graph, given):
        episode = {"uuid": new_id(), "content": given["data"], "created_at": now(), "processed": False}
        episode["source_description"] = given.get("source_description")

        graph["episodes"].append(episode)

        def process():
            if episode not in graph["episodes"]:
                raise LookupError("the episode was deleted")
            fact = episode["content"].split(": ", 1)[-1]
            derived = {"created_at": now(), "episodes": [episode["uuid"]], "name": "Entity"}
            ends = {"source_node_uuid": new_id(), "target_node_uuid": new_id()}
            graph["edges"].append(
                {**derived, **ends, "uuid": new_id(), "fact": fact, "episode_uuids": [episode["uuid"]]}
            )
            for scope in ("nodes", "observations"):
                graph[scope].append({**derived, "uuid": new_id(), "summary": fact})
            episode["processed"] = True

        self.queue(process, episode["uuid"])
        return episode

    def remove(self, episode_id):
        for graph in self.users.values():
            for scope in TEXT:
                graph[scope] = [item for item in graph[scope] if episode_id not in item.get("episodes", [item["uuid"]])]

    def episode(self, episode_id, graphs):
        return {episode["uuid"]: episode for graph in graphs for episode in graph["episodes"]}[episode_id]

    def found(self, graph, scope, given):
        ready = [item for item in graph[scope] if item.get("processed", True)]
        return ranked(given["query"], ready, lambda item: item[TEXT[scope]])

    def page(self, scope, items, given):
        start = int(given.get("cursor") or 0)
        end = start + min(PAGE, int(given.get("limit") or given.get("page_size") or PAGE))
        extra = {"episode_uuids": [], "episode_uuids_truncated": True} if scope == "nodes" else {}
        return [{**item, **extra} for item in items[start:end]], str(end) if end < len(items) else None

    def context(self, graph, given):
        return {"context": "\n".join(f"- {edge['fact']}" for edge in self.found(graph, "edges", given))}

    def v2_search(self, given):
        if given["scope"] == "auto":
            return self.context(self.users[given["user_id"]], given)
        found = self.found(self.users[given["user_id"]], given["scope"], given)[: given["limit"]]
        return {given["scope"]: found} if found else {}

    def v2_list(self, given, kind, user_id):
        scope = kind.rstrip("s") + "s"
        items, cursor = self.page(scope, self.users[user_id][scope], given)
        return 200, items, {"Zep-Next-Cursor": cursor} if cursor else {}

    def v2_get_episode(self, given, episode_id):
        self.poll(episode_id)
        return self.episode(episode_id, self.users.values())

    def v2_delete_episode(self, given, episode_id):
        self.episode(episode_id, self.users.values())
        self.remove(episode_id)
        return {"message": "deleted"}

    def v2_delete_user(self, given, user_id):
        del self.users[user_id]
        return {"message": "deleted"}

    def v4_add(self, given, graph_uuid):
        episode = self.ingest(self.graph(graph_uuid), given)
        task = self.queue(self.jobs.pop(episode["uuid"]).work)
        return 202, {"episode": episode, "task": {"uuid": task, "status": "pending"}}, {}

    def v4_page(self, scope, items, given):
        return dict(zip(("items", "next_cursor"), self.page(scope, items, given)))

    def v4_search(self, given, graph_uuid, scope):
        return self.v4_page(scope, self.found(self.graph(graph_uuid), scope, given), given)

    def v4_list(self, given, graph_uuid, scope):
        return self.v4_page(scope, self.graph(graph_uuid)[scope], given)

    def v4_delete_episode(self, given, graph_uuid, episode_id):
        self.episode(episode_id, [self.graph(graph_uuid)])
        return 202, {"task": {"uuid": self.queue(lambda: self.remove(episode_id)), "status": "pending"}}, {}

    def v4_delete_user(self, given, user_uuid):
        name = self.owner("uuid", user_uuid)
        return 202, {"task": {"uuid": self.queue(lambda: self.users.pop(name)), "status": "pending"}}, {}

    routes = (
        ("GET", "/api/v2/projects/info", lambda self, given: {"project": {"uuid": new_id()}}),
        ("POST", "/api/v[24]/users", create_user),
        ("GET", "/api/v2/users/{}", get_user),
        ("DELETE", "/api/v2/users/{}", v2_delete_user),
        ("POST", "/api/v2/graph", lambda self, given: self.ingest(self.users[given["user_id"]], given)),
        ("POST", "/api/v2/graph/search", v2_search),
        ("POST", "/api/v2/graph/(edge|node|episodes|observation)/user/{}", v2_list),
        ("GET", "/api/v2/graph/episodes/{}", v2_get_episode),
        ("DELETE", "/api/v2/graph/episodes/{}", v2_delete_episode),
        ("GET", "/api/v4/project", lambda self, given: {"uuid": new_id()}),
        ("POST", "/api/v4/users/lookup", get_user),
        ("DELETE", "/api/v4/users/{}", v4_delete_user),
        ("POST", "/api/v4/graphs/{}/episodes", v4_add),
        ("POST", "/api/v4/graphs/{}/context", lambda self, given, graph: self.context(self.graph(graph), given)),
        ("POST", "/api/v4/graphs/{}/search/{}", v4_search),
        ("POST", "/api/v4/graphs/{}/{}/list", v4_list),
        ("GET", "/api/v4/graphs/{}/episodes/{}", lambda self, given, graph, id: self.episode(id, [self.graph(graph)])),
        ("DELETE", "/api/v4/graphs/{}/episodes/{}", v4_delete_episode),
        ("GET", "/api/v4/tasks/{}", lambda self, given, job: {"uuid": job, "status": self.poll(job).state}),
    )
