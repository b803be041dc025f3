"""Starting and stopping the embedded server."""

import logging
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from platformdirs import user_data_path

from fmindex.embedded import account, fetch, installed
from fmindex.errors import ServerError

logger = logging.getLogger("fmindex")

FETCHED_VERSION = 18
SOCKET = ".s.PGSQL.5432"
LONGEST_SOCKET_PATH = 103
SETTINGS = """
listen_addresses = ''
port = 5432
unix_socket_directories = '.'
shared_buffers = 1GB
max_wal_size = 4GB
jit = off
"""


def default_home() -> Path:
    if home := os.environ.get("FMINDEX_HOME"):
        return Path(home).expanduser().absolute()
    # `nobody` cannot enter root's own home.
    return Path("/var/lib/fmindex") if account.is_root() else user_data_path("fmindex")


@dataclass(frozen=True)
class Server:
    """A server that lives in `home`, and listens only on a socket in a folder that others cannot enter."""

    home: Path = field(default_factory=default_home)
    version: int | None = None
    pgvector: bool = False

    @property
    def data(self) -> Path:
        return self.home / "server" / "data"

    @property
    def url(self) -> str:
        return f"postgresql://postgres@/postgres?host={quote(str(self.data))}&port=5432"

    def start(self) -> str:
        """Make and start whatever is missing, and return the URL."""
        if len(os.fsencode(self.data / SOCKET)) > LONGEST_SOCKET_PATH:
            raise ServerError(
                f"{self.home} is too long a path for a socket: set FMINDEX_HOME to a shorter one."
            )
        if self.is_running():
            return self.url
        try:
            self._make_home()
            with FileLock(self.home / "server.lock"):
                if not self.is_running():
                    self._launch(self.programs())
        except OSError as error:
            raise ServerError(
                f"The embedded server cannot use {self.home} ({error}): set FMINDEX_HOME to another folder."
            ) from error
        return self.url

    def stop(self) -> bool:
        """Stop the server, and say whether it was running."""
        if not self.is_running():
            return False
        self._run(self.programs() / "pg_ctl", "stop", "--mode=fast", "-D", self.data)
        return True

    def is_running(self) -> bool:
        from psycopg import pq

        return pq.PGconn.ping(self.url.encode()) == pq.Ping.OK

    def programs(self) -> Path:
        """The folder of PostgreSQL's programs. Stored data decides the major version."""
        stored = self.data / "PG_VERSION"
        version = int(stored.read_text()) if stored.exists() else self.version
        extra = ["pgvector"] if self.pgvector else []
        prefix = self.home / "-".join([f"postgresql-{version or FETCHED_VERSION}", *extra])
        if not fetch.is_fetched(prefix):
            extensions = ("cube", "fuzzystrmatch", *(["vector"] if self.pgvector else []))
            if found := installed.find(version, extensions):
                return found
            logger.info("Fetching PostgreSQL from conda-forge. This happens once.")
        return fetch.fetch(prefix, [f"postgresql {version or FETCHED_VERSION}.*", *extra])

    def _make_home(self) -> None:
        for folder in (*reversed(self.home.parents), self.home):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o755 if account.is_root() else 0o700)
        account.make_private(self.data.parent)
        if account.run("test", "-w", self.data.parent).returncode:
            raise ServerError(
                f"As root, the embedded server runs as nobody, who cannot reach {self.home}: "
                "set FMINDEX_HOME to a folder such as /var/lib/fmindex."
            )

    def _launch(self, programs: Path) -> None:
        if not self.data.exists():
            # Made aside and then renamed, so that an interrupted start leaves no half-made data.
            new = self.data.with_name("new")
            shutil.rmtree(new, ignore_errors=True)
            self._run(programs / "initdb", "-U", "postgres", "--auth=trust", "-E", "UTF8", "--locale=C", new)
            with (new / "postgresql.conf").open("a") as settings:
                settings.write(SETTINGS)
            new.rename(self.data)
        self._run(programs / "pg_ctl", "start", "-D", self.data, "-l", self.data.with_name("log"))

    def _run(self, *command: str | Path) -> None:
        result = account.run(*command)
        if result.returncode:
            raise ServerError(
                f"The embedded server failed: {' '.join(result.stderr.split())} "
                f"See {self.data.with_name('log')}, or name another server with --dsn."
            )
