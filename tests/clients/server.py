"""Starts the built binary on a free port, with a database of its own.

with Server(TASKYARD_LIMITS_PAGE_SIZE="10") as server:
    token = server.token("acme", "fleet:manage")
    ... server.url, server.mcp_url, server.restart() ...
"""

import json
import os
import secrets
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

BINARY = Path(os.environ.get("TASKYARD_BIN", Path(__file__).parents[2] / "target/debug/taskyard")).resolve()
POSTGRES = os.environ.get("TASKYARD_TEST_DATABASE_URL", "")
PATIENCE_SECONDS = 60


def psql(sql: str) -> None:
    subprocess.run(["psql", "--quiet", "--command", sql, POSTGRES], check=True, capture_output=True)


class Server:
    def __init__(self, **variables: str) -> None:
        self._cleanup = ExitStack()
        self._process: subprocess.Popen[bytes] | None = None
        self.url = ""
        self.data_dir = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._log = self.data_dir / "server.log"
        # The environment in which another command reaches the same database.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("TASKYARD_")}
        self.env |= {"TASKYARD_LISTEN": "127.0.0.1:0", "TASKYARD_DATA_DIR": str(self.data_dir)}
        self.env |= self._postgres() | variables
        self._cleanup.callback(self.kill)

    def __enter__(self) -> Self:
        with self._cleanup:
            self.start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def mcp_url(self) -> str:
        return f"{self.url}/mcp"

    @property
    def log(self) -> str:
        return self._log.read_text()

    def run(self, *arguments: str) -> str:
        """Runs another command of the binary, and gives its standard output."""
        return subprocess.check_output([BINARY, *arguments], env=self.env, text=True)

    def token(self, tenant: str = "acme", scope: str = "admin", subject: str = "tester") -> str:
        return self.run("token", "--tenant", tenant, "--scope", scope, "--subject", subject).strip()

    def start(self) -> None:
        """Starts the process, on the same port as before if it has run already."""
        with self._log.open("w") as log:
            self._process = subprocess.Popen([BINARY, "serve"], env=self.env, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            for line in self.log.splitlines(keepends=True):
                if '"message":"listening"' in line and line.endswith("\n"):
                    self.env["TASKYARD_LISTEN"] = json.loads(line)["address"]
                    self.url = f"http://{self.env['TASKYARD_LISTEN']}"
                    return
            time.sleep(0.01)
        raise RuntimeError(f"The server did not start:\n{self.log}")

    def kill(self) -> None:
        """Ends the process and keeps its data."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def _postgres(self) -> dict[str, str]:
        if not POSTGRES:
            return {}
        schema = f"test_{secrets.token_hex(16)}"
        psql(f"CREATE SCHEMA {schema}")
        self._cleanup.callback(psql, f"DROP SCHEMA {schema} CASCADE")
        separator = "&" if "?" in POSTGRES else "?"
        return {
            "TASKYARD_DATABASE_URL": f"{POSTGRES}{separator}options=-csearch_path%3D{schema}",
            "TASKYARD_JWT_SECRET": secrets.token_hex(32),
        }
