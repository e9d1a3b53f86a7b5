"""A real PostgreSQL on loopback, with fsync on. As a program, it runs a command with one in GPUMEND_TEST_POSTGRES."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from sandbox.daemon import Daemon, free_port, until

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=Path("/absent/postgres")).parent
# It refuses to run as root.
AS_OWNER = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "--pdeathsig=KILL"]


def installed() -> bool:
    return PROGRAMS.is_dir()


class Postgres:
    def __init__(self, folder: Path, *settings: str) -> None:
        """`folder` must be empty, and those above it open to other users."""
        self.folder = folder
        self.port = free_port()
        self.databases = 0
        self.as_owner = AS_OWNER if os.geteuid() == 0 else []
        command = [f"{PROGRAMS}/postgres", "-D", f"{folder}/data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.server = Daemon([*self.as_owner, *command, *(f"--{each}" for each in settings)], folder / "log")

    def __enter__(self) -> "Postgres":
        if self.as_owner:
            shutil.chown(self.folder, "postgres")
        initdb = [f"{PROGRAMS}/initdb", "-D", f"{self.folder}/data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        options = ["--no-locale", "--no-sync", "--wal-segsize=1"]
        subprocess.run([*self.as_owner, *initdb, *options], check=True, stdout=subprocess.DEVNULL, cwd="/")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.server.start()
        until(self.ready, "PostgreSQL to start")

    def ready(self) -> bool:
        if not self.server.running():
            raise RuntimeError(self.server.log.read_text())
        return subprocess.run([PROGRAMS / "pg_isready", "-q", "-d", self.url()]).returncode == 0

    def stop(self) -> None:
        """As a crash: the next start recovers from its log."""
        self.server.stop(signal.SIGQUIT)

    def url(self, database: str = "postgres", port: int | None = None) -> str:
        return f"postgresql://postgres@127.0.0.1:{port or self.port}/{database}?sslmode=disable"

    def run(self, sql: str, database: str = "postgres") -> str:
        command = [f"{PROGRAMS}/psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", self.url(database)]
        return subprocess.run(command, input=sql, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def new_database(self, options: str = "") -> str:
        self.databases += 1
        self.run(f"CREATE DATABASE fleet{self.databases} {options}")
        return f"fleet{self.databases}"


def main() -> int:
    if not installed():
        return subprocess.run(sys.argv[1:]).returncode
    with tempfile.TemporaryDirectory(prefix="gpumend-") as name, Postgres(Path(name)) as server:
        return subprocess.run(sys.argv[1:], env={**os.environ, "GPUMEND_TEST_POSTGRES": server.url()}).returncode


if __name__ == "__main__":
    sys.exit(main())
