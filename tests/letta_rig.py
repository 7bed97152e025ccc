"""A real Letta server for the tests, a view of its whole database, and a relay that can spoil one request."""

import http.client
import shlex
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from support import ROOT

from mgate.stores.letta.rest import Rest

SCRIPT = ROOT / "examples" / "letta" / "server.py"


def script(*args):
    return subprocess.run([sys.executable, SCRIPT, *map(str, args)], capture_output=True, text=True)


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.env = dict(shlex.split(line)[1].split("=", 1) for line in (folder / "env").read_text().splitlines())
        self.url, self.key = self.env["LETTA_BASE_URL"], self.env["LETTA_API_KEY"]
        self.secrets = [self.key, urlsplit(self.env["MGATE_LETTA_DATABASE"]).password]
        self.api = Rest(self.url, self.key)

    @classmethod
    def start(cls, install):
        folder = Path(tempfile.mkdtemp(prefix="mgate letta "))
        folder.rmdir()
        done = script("start", folder, "--install", install)
        assert done.returncode == 0, done.stderr
        return cls(folder)

    def stop(self):
        done = script("stop", self.folder)
        assert done.returncode == 0 and not self.folder.exists(), done.stderr
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection, suppress(ConnectionError):
            connection.connect()
            raise AssertionError("Letta is still listening")

    def sql(self, statements):
        command = [self.env["MGATE_LETTA_PSQL"], "-XAtq", "-vON_ERROR_STOP=1", self.env["MGATE_LETTA_DATABASE"]]
        return subprocess.run(command, input=statements.encode(), capture_output=True, check=True).stdout.splitlines()

    def rows(self):
        """A digest of each row of each table."""
        tables = [name.decode() for name in self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        rows = self.sql("".join(f"SELECT '{name} ' || md5(t::text) FROM \"{name}\" t;" for name in tables))
        return {row.decode() for row in rows}


class Relay(ThreadingHTTPServer):
    """Stands before the server. `spoil(request, forward)` gives each answer: a status and a body."""

    def __init__(self, url, spoil):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target, self.spoil = urlsplit(url).netloc, spoil
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def forward():
            with closing(http.client.HTTPConnection(self.server.target)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                return response.status, response.read()

        status, reply = self.server.spoil(f"{self.command} {self.path}", forward)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", len(reply))
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *args):
        pass
