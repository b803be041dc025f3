"""One real server for the run, and for each test a database of its own, owned by an ordinary role."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, Phase, settings

from fmindex.embedded.server import Server

pytest.register_assert_rewrite("tests.database")
from tests.database import Database  # noqa: E402

VERSION = int(os.environ.get("FMINDEX_TEST_POSTGRES", "18"))
ROLES = ("owner", "reader", "writer")

settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
_numbers = count()


@contextmanager
def _home():
    """Unlike pytest's own folders, this one is in reach of the account that a server runs under."""
    home = Path(tempfile.mkdtemp(prefix="fmindex-", dir="/tmp"))
    home.chmod(0o755)
    try:
        yield home
    finally:
        Server(home, pgvector=any(home.glob("*pgvector"))).stop()
        shutil.rmtree(home)


@pytest.fixture
def home(monkeypatch):
    """A place for an embedded server that does not exist yet."""
    with _home() as home:
        monkeypatch.setenv("FMINDEX_HOME", str(home))
        yield home


@pytest.fixture(autouse=True)
def _no_dsn(monkeypatch):
    monkeypatch.delenv("FMINDEX_DSN", raising=False)


@pytest.fixture(scope="session")
def server():
    with _home() as home:
        server = Server(home, VERSION, pgvector=VERSION >= 17)  # conda-forge has no pgvector for older ones
        with psycopg.connect(server.start(), autocommit=True) as admin:
            admin.execute("ALTER SYSTEM SET fsync = off")
            admin.execute("ALTER SYSTEM SET autovacuum = off")  # its snapshots would make sizes vary
            admin.execute("SET fmindex.scan_cost = 30")  # or tables this small would all be scanned
            admin.execute("ALTER ROLE ALL SET fmindex.scan_cost FROM CURRENT")
            admin.execute("SELECT pg_reload_conf()")
            for role in ROLES:
                admin.execute(f"CREATE ROLE {role} LOGIN")
        yield server


@pytest.fixture
def db(server):
    name = f"test_{next(_numbers)}"
    with psycopg.connect(server.url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} OWNER owner")
        database = Database(server, name)
        yield database
        database.close()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
