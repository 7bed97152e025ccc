"""The mcp adapter against servers built on the official SDKs, and started by npx and uvx."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from mapped import MappedCase, say, texts
from support import cli, store_dir

from mgate.adapters import Refused, SetupError
from mgate.mappings.environment import tool_places
from mgate.mappings.mcp import McpAdapter
from mgate.stores.kit.web import ServerError

SERVERS = Path(__file__).with_name("mcp_sdks")
OLDER, CURRENT = "2025-06-18", "2026-07-28"
CALLS = {
    "disposable": True,
    "add": {"tool": "remember", "arguments": {"owner": "{user}", "note": "{text}"}, "id": "saved.number"},
    "retrieve": {
        "tool": "recall",
        "arguments": {"owner": "{user}", "words": "{query}", "most": "{limit}"},
        "items": "found",
        "id": "number",
        "text": "note",
    },
    "erase_record": {"tool": "forget", "arguments": {"number": "{id}"}},
}


class SdkCase(MappedCase):
    adapter_class = McpAdapter

    def setUp(self):
        self.sdks = store_dir("mcp-sdks")
        super().setUp()


class Servers(SdkCase):
    def check(self, command, revision, **options):
        document = {**CALLS, "command": list(map(str, command)), "env": {"NODE_PATH": str(self.sdks / "node_modules")}}
        if "{port}" in command:
            document["url"] = "http://127.0.0.1:{port}/mcp"
        with self.subTest(command=document["command"][2:], revision=revision):
            adapter = self.open(document, **options)
            self.assertEqual((adapter.name, adapter.settings["protocol"]), ("notes", revision))
            user, text = " Zoë 北京", 'a red kite,\n\u2028 "北京"'
            (memory_id,) = adapter.add(say(text), user_id=user)
            self.assertEqual(adapter.retrieve("kite", user_id=user), [{"id": memory_id, "text": text}])
            adapter.erase_record(memory_id=memory_id)
            self.assertEqual(adapter.retrieve("kite", user_id=user), [])
            with ThreadPoolExecutor(8) as threads:
                list(threads.map(lambda number: adapter.add(say(f"note {number}")), range(8)))
            self.assertEqual(sorted(texts(adapter.retrieve("note", limit=9))), [f"note {n}" for n in range(8)])
            self.assertRaisesRegex(Refused, "not allowed", adapter.add, say("refuse"))
            self.assertRaises(ServerError, adapter.add, say("bug"))
            adapter.close()

    def test_python(self):
        server = [self.sdks / "bin/python", SERVERS / "notes.py"]
        for transport in ([], ["{port}"], ["{port}", "json"]):
            self.check([*server, *transport], OLDER)
            self.check([*server, *transport], CURRENT, protocol=CURRENT)

    def test_python_before_the_current_revision(self):
        for transport in ([], ["{port}"]):
            self.check([self.sdks / "old/bin/python", SERVERS / "notes.py", *transport], OLDER)

    def test_typescript(self):
        server = ["node", SERVERS / "notes.cjs"]
        for transport in ([], ["{port}"]):
            self.check([*server, "old", *transport], OLDER)
            self.check([*server, "both", *transport], "2025-11-25", protocol="2025-11-25")
            self.check([*server, "current", *transport], CURRENT)


class PackageRunners(SdkCase):
    """Each starts from an empty HOME, whose cache it fills as a user would: by running the command once."""

    def check(self, command, opened):
        settings = {name: place for name, place in tool_places().items() if "cache" not in name.lower()}
        with mock.patch.dict(os.environ, settings, HOME=str(self.tmp), UV_NATIVE_TLS="1"):
            for name in ("XDG_CACHE_HOME", "UV_CACHE_DIR", "npm_config_cache"):
                os.environ.pop(name, None)
            with self.assertRaisesRegex(SetupError, "run the command once yourself, or pass --allow-network") as raised:
                opened()
            self.assertNotIn("_logs", str(raised.exception))
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            adapter = opened()
            adapter.add(say("a red kite"))
            self.assertEqual(texts(adapter.retrieve("kite")), ["a red kite"])
        return adapter

    def test_npx(self):
        command = "npx -y @modelcontextprotocol/server-memory@2026.8.31"
        adapter = self.check(command.split(), lambda: self.open(None, preset="server-memory", command=command))
        self.assertEqual(adapter.version, "2026.8.31")

    def test_connect_keeps_a_package_that_npx_must_first_fetch_in_its_folder(self):
        command, cache = "npx -y @modelcontextprotocol/server-memory@2026.8.31", self.tmp / "cache"
        flags = ("--mcp", command, "--allow-network", "--out", self.tmp / "draft.json")
        result = cli("connect", *flags, env={"npm_config_cache": str(cache)})
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(json.loads((self.tmp / "draft.json").read_bytes())["rows"], ["memory.jsonl"])
        self.assertEqual(list(cache.rglob("memory.jsonl")), [])

    def test_uvx(self):
        command = [str(self.sdks / "bin/uvx"), "--from", "mcp==2.4.1", "python", str(SERVERS / "notes.py")]
        self.check(command, lambda: self.open({**CALLS, "command": command}))
