"""The database servers that a run starts for itself."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from support import ROOT, store_python

_START = "import pathlib, sys; from mgate.stores.kit import servers; print(servers.{}(pathlib.Path(sys.argv[1])))"
# Stands in for redis-server: it listens where its configuration says.
_LISTENER = """#!{python}
import re, socket, sys
port = re.search(r"port (\\d+)", open(sys.argv[1]).read())[1]
server = socket.create_server(("127.0.0.1", int(port)))
while True:
    server.accept()[0].close()
"""


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


class Servers(unittest.TestCase):
    def setUp(self):
        self.workdir = Path(tempfile.mkdtemp(prefix="mgate-"))
        self.addCleanup(shutil.rmtree, self.workdir, ignore_errors=True)

    def start(self, server, python=sys.executable, through=()):
        """As an adapter does, in a process that then ends."""
        command = [*through, python, "-c", _START.format(server), self.workdir]
        return subprocess.run(command, cwd=ROOT, env={"PATH": str(self.workdir)}, capture_output=True, text=True)

    def install(self, script):
        (self.workdir / "redis-server").write_text(script.format(python=sys.executable))
        (self.workdir / "redis-server").chmod(0o755)

    def assertEnds(self, url):
        deadline = time.monotonic() + 20
        while listens(url) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertFalse(listens(url))

    def assertLivesAsLongAsItsFolder(self, server, python=sys.executable):
        first = self.start(server, python)
        self.assertEqual(first.returncode, 0, first.stderr)
        self.assertEqual(self.start(server, python).stdout, first.stdout)
        self.assertTrue(listens(first.stdout.strip()))
        shutil.rmtree(self.workdir, ignore_errors=True)
        self.assertEnds(first.stdout.strip())

    def test_a_server_outlives_its_adapter_and_ends_with_the_folder(self):
        self.install(_LISTENER)
        self.assertLivesAsLongAsItsFolder("redis")

    def test_a_server_ends_when_mgate_does(self):
        self.install(_LISTENER)
        started = self.start("redis", through=["/bin/sh", "-c", '"$@"; exit', "sh"])
        self.assertIn("redis://", started.stdout, started.stderr)
        self.assertEnds(started.stdout.strip())

    def test_a_server_that_is_missing_or_fails_is_named(self):
        self.assertIn("needs the program redis-server", self.start("redis").stderr)
        self.install("#!/bin/sh\necho out of memory")
        self.assertIn("redis did not start: out of memory", self.start("redis").stderr)

    def test_postgres(self):
        self.assertLivesAsLongAsItsFolder("postgres", store_python("mem0-2.2.1-pgvector"))
