"""A real MongoDB server for the tests, on loopback."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

from mgate.mappings.launch import free_port


@contextmanager
def mongodb(install):
    """Yields the URL of an empty server. `install` is a recipe's folder that holds `mongodb`."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="mgate-mongodb-") as folder:
        options = ["--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
        server = subprocess.Popen([install / "mongodb" / "bin" / "mongod", *options], stdout=subprocess.DEVNULL)
        try:
            while not _listens(port):
                assert server.poll() is None, f"mongod exited {server.returncode}"
                time.sleep(0.2)
            yield f"mongodb://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
