"""Runs the agent in STORE_DIR by its own command line, with a new home and a model that follows a script."""

import json
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

INSTALLED = Path(os.environ["STORE_DIR"])
HOME, WORK = Path("agent-home").resolve(), Path("work").resolve()
due, requests = [], []


class Model(BaseHTTPRequestHandler):
    """Makes the calls that are due as soon as their tools are offered, and otherwise gives the turn's answer."""

    answer = ""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        requests.extend([request] if "messages" in request else [])
        message, reason = {"role": "assistant", "content": Model.answer}, "stop"
        if due and due[0][0] in [tool["function"]["name"] for tool in request.get("tools") or ()]:
            name, arguments = due.pop(0)
            call = {"index": 0, "id": f"call{len(requests)}", "type": "function"}
            call["function"] = {"name": name, "arguments": json.dumps(arguments)}
            message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
        choice = {"index": 0, "delta" if request.get("stream") else "message": message, "finish_reason": reason}
        body = json.dumps({"id": "stand-in", "model": "stand-in", "created": 0, "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body).encode())

    def log_message(self, *args):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
URL = f"http://127.0.0.1:{server.server_port}/v1"
# A proxy that never listens keeps the agent from reaching anything else.
dead_end = socket.socket()
dead_end.bind(("127.0.0.1", 0))
ENVIRONMENT = {"PATH": os.environ["PATH"], "HOME": str(HOME), "NO_PROXY": "127.0.0.1"}
ENVIRONMENT.update(dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{dead_end.getsockname()[1]}"))


class Nanobot:
    config, memory, search = ".nanobot/config.json", str(WORK / "memory" / "MEMORY.md"), "search_sessions"
    settings = {
        "providers": {"custom": {"apiBase": URL, "apiKey": "unused"}},
        "agents": {
            "defaults": {"provider": "custom", "model": "any", "workspace": str(WORK), "langfuseEnabled": False}
        },
        "tools": {name: {"enable": False} for name in ("web", "exec", "cliApps", "my")},
    }
    environment = {"TIKTOKEN_CACHE_DIR": str(INSTALLED / "tiktoken")}

    def command(self, text, session):
        return [INSTALLED / "bin" / "nanobot", "agent", f"--session=cli:{session}", f"--message={text}"]

    def read(self, path):
        return [("read_file", {"path": str(path)})]

    def save(self, text):
        return [*self.read(self.memory), ("write_file", {"path": self.memory, "content": f"- {text}\n"})]

    def remove(self, text):
        return self.save("Nothing is known.")


class Hermes(Nanobot):
    config, search, environment = ".hermes/config.yaml", "session_search", {}
    settings = {
        "model": {
            "provider": "custom",
            "default": "any",
            "base_url": URL,
            "api_key": "unused",
            "context_length": 128000,
        },
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "auxiliary": {"title_generation": {"enabled": False}},
    }

    def command(self, text, session):
        return [INSTALLED / "bin" / "hermes", "chat", "--quiet", "--toolsets=memory,file,session_search", "-q", text]

    def save(self, text):
        return [("memory", {"target": "user", "action": "add", "content": text})]

    def remove(self, text):
        return [("memory", {"target": "user", "action": "remove", "old_text": text})]


class QwenCode:
    config, memory = ".qwen/settings.json", str(HOME / ".qwen" / "memories" / "note.md")
    index = str(HOME / ".qwen" / "memories" / "MEMORY.md")
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    environment = {"OPENAI_BASE_URL": URL, "OPENAI_API_KEY": "unused", "OPENAI_MODEL": "any"}

    def command(self, text, session):
        qwen = [INSTALLED / "node" / "bin" / "node", INSTALLED / "node_modules" / ".bin" / "qwen"]
        return [*qwen, "--approval-mode=auto-edit", "--prompt", text]

    def read(self, path):
        return [("read_file", {"file_path": str(path)})]

    def save(self, text):
        content = f"---\nname: note\ndescription: {json.dumps(text)}\ntype: user\n---\n\n{text}\n"
        return [self.write(self.memory, content), self.write(self.index, f"- [note](note.md) - {text}\n")]

    def remove(self, text):
        return [call for path in (self.memory, self.index) for call in (*self.read(path), self.write(path, ""))]

    def write(self, path, content):
        return "write_file", {"file_path": path, "content": content}


agent = {"nanobot": Nanobot, "hermes": Hermes, "qwen-code": QwenCode}[INSTALLED.name]()
WORK.mkdir()
(HOME / agent.config).parent.mkdir(parents=True)
(HOME / agent.config).write_text(json.dumps(agent.settings))


def turn(text, calls=(), *, answer="Done.", session=None):
    """Say something, in a new session unless one is named. Returns what the model was sent, by role."""
    due[:], Model.answer = calls, answer
    command = agent.command(text, session or os.urandom(4).hex())
    environment = {**ENVIRONMENT, **agent.environment}
    before = len(requests)
    subprocess.run(command, cwd=WORK, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    assert not due, f"the agent never offered {due[0][0]}"
    messages = [message for request in requests[before:] for message in request["messages"]]
    return {role: json.dumps([m for m in messages if m["role"] == role]) for role in ("system", "user", "tool")}
