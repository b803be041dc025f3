"""The servers that tests run on: embedded, given by a DSN, or in a container."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from fmindex.embedded.server import Server
from tests.database import Database

VERSION = int(os.environ.get("FMINDEX_TEST_POSTGRES", "18"))
GIVEN = os.environ.get("FMINDEX_TEST_DSN")
ROLES = ("owner", "reader", "writer")
MARK = "made by the tests of fmindex"
_numbers = count()


class Host:
    """A server, as its superuser reaches it. The tests' roles get the same password."""

    def __init__(self, dsn, embedded):
        self.settings = {"port": "5432"} | conninfo_to_dict(dsn)
        self.embedded = embedded
        with self.admin() as admin, admin.transaction():
            self.version = admin.info.server_version // 10000
            self.pgvector = bool(
                admin.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount
            )
            admin.execute("SELECT pg_advisory_xact_lock(1)")
            for role in ROLES:
                marks = "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = %s"
                if not (found := admin.execute(marks, [role]).fetchall()):
                    create = sql.SQL(
                        f"CREATE ROLE {role} LOGIN PASSWORD {{}}; COMMENT ON ROLE {role} IS {{}}"
                    )
                    admin.execute(create.format(self.settings.get("password"), MARK))
                elif found != [(MARK,)]:
                    pytest.exit(f"The server has a role {role} of its own: give the tests a scratch server.")

    def admin(self):
        return psycopg.connect(**self.settings, autocommit=True)

    def programs(self):
        """Such as psql and pg_dump, of the server's version."""
        return Server(self.embedded.home, self.version, self.embedded.pgvector).programs()

    @contextmanager
    def database(self):
        name = f"fmindex_test_{os.getpid()}_{next(_numbers)}"
        with self.admin() as admin:
            admin.execute(f"CREATE DATABASE {name} OWNER owner")
        database = Database(self, name)
        database.set_scan_cost(10)
        try:
            yield database
        finally:
            database.close()
            with self.admin() as admin:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def new_home():
    """Unlike pytest's own folders, this one is in reach of the account that a server runs under."""
    home = Path(tempfile.mkdtemp(prefix="fmindex-", dir="/tmp"))
    home.chmod(0o755)
    try:
        yield home
    finally:
        Server(home, pgvector=any(home.glob("*pgvector"))).stop()
        shutil.rmtree(home)


@contextmanager
def embedded():
    with new_home() as home:
        server = Server(home, VERSION, pgvector=VERSION >= 17)  # conda-forge has no pgvector for older ones
        host = Host(server.start(), server)
        with host.admin() as admin:
            admin.execute("ALTER SYSTEM SET fsync = off")
            admin.execute("ALTER SYSTEM SET autovacuum = off")  # its snapshots would make sizes vary
            admin.execute("SELECT pg_reload_conf()")
        yield host


@contextmanager
def as_asked():
    if not GIVEN:
        with embedded() as host:
            yield host
    elif GIVEN == "testcontainers":
        from testcontainers.community.postgres import PostgresContainer

        with (
            PostgresContainer(f"pgvector/pgvector:pg{VERSION}", driver=None) as container,
            new_home() as home,
        ):
            yield Host(container.get_connection_url(), Server(home))
    else:
        with new_home() as home:
            yield Host(GIVEN, Server(home))
