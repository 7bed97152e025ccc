"""The run's own rows in Letta's PostgreSQL database, through psql.

Letta logs each turn in `steps` and its whole prompt in `provider_traces`. Those rows outlive their agent, and its API
cannot delete them.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from typing import Any
from urllib.parse import unquote, urlsplit

from mgate.adapters.base import MemoryAdapter, SetupError
from mgate.stores.kit.remote import one_line
from mgate.stores.kit.support import require_endpoint
from mgate.stores.kit.web import ServerError

URI, PSQL = "MGATE_LETTA_DATABASE", "MGATE_LETTA_PSQL"

OF_AGENTS = "agent_id = ANY (string_to_array(:'agents', ','))"
LOGS = ("provider_traces", "provider_trace_metadata", "steps")
# table: which of its rows are the run's
OWN = {
    "block": "starts_with(label, :'prefix')",
    "archival_passages": "archive_id IN (SELECT id FROM archives WHERE starts_with(name, :'prefix'))",
    **dict.fromkeys(("messages", "runs", *LOGS), OF_AGENTS),
}


class Database:
    def __init__(self, adapter: MemoryAdapter, prefix: str) -> None:
        try:
            uri = urlsplit(os.environ[URI])
            host, port = uri.hostname, uri.port or 5432
        except ValueError:
            host = None
        if not host or not uri.scheme.startswith("postgres") or uri.query:
            raise SetupError(f"{URI} must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
        require_endpoint(adapter, f"[{host}]" if ":" in host else host)
        program = shutil.which(os.environ.get(PSQL) or "psql")
        if not program:
            raise SetupError(f"{URI} is set but psql is not found; install it, or name it in {PSQL}")
        self._program, self._prefix, self._password = program, prefix, unquote(uri.password or "")
        # The password stays off the command line, which other users can read.
        self._environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "PGHOST": host,
            "PGPORT": str(port),
            "PGUSER": unquote(uri.username or ""),
            "PGPASSWORD": self._password,
            "PGDATABASE": unquote(uri.path[1:]),
            "PGCLIENTENCODING": "UTF8",
            "PGCONNECT_TIMEOUT": "10",
        }

    def check(self) -> None:
        try:
            self.rows([])
        except ServerError as error:
            raise SetupError(f"cannot read Letta's tables at {URI}: {error}") from None

    def rows(self, agents: list[str], dimensions: int = 0) -> list[dict[str, Any]]:
        # Letta pads a passage's vector with zeros, to a length that fits any model.
        vectors = {"archival_passages": f"(embedding::real[])[1:{dimensions:d}]"}
        script = "".join(
            f"SELECT to_jsonb(t) || jsonb_build_object('table', '{table}', 'embedding', {vectors.get(table, 'NULL')}) "
            f"FROM {table} t WHERE {own};\n"
            for table, own in OWN.items()
        )
        return [json.loads(line) for line in self._run(script, agents)]

    def delete_logs(self, agents: list[str]) -> int:
        """Return how many rows went."""
        script = "".join(f"DELETE FROM {table} WHERE {OF_AGENTS} RETURNING id;\n" for table in LOGS)
        return len(self._run(script, agents))

    def _run(self, script: str, agents: list[str]) -> list[bytes]:
        variables = {"ON_ERROR_STOP": "1", "prefix": self._prefix, "agents": ",".join(agents)}
        command = [self._program, "-XAtqw", *(f"--set={name}={value}" for name, value in variables.items())]
        done = subprocess.run(command, input=script.encode(), env=self._environment, capture_output=True)
        if done.returncode:
            raise ServerError(one_line(done.stderr.decode("utf-8", "replace"), self._password))
        return done.stdout.splitlines()
