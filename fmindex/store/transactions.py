"""The transactions that jobs run for themselves."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine

from fmindex.store import templates
from fmindex.store.copy import driver
from fmindex.store.session import run, set_locally

SETTINGS = {
    "search_path": "pg_catalog, pg_temp",
    "jit": "off",
    "extra_float_digits": "1",
}


@contextmanager
def transaction(engine: Engine, isolation: str = "READ COMMITTED") -> Iterator[Connection]:
    with engine.connect().execution_options(isolation_level=isolation) as connection, connection.begin():
        driver(connection)
        yield connection


@contextmanager
def reading(engine: Engine, all_rows: bool = True) -> Iterator[Connection]:
    """One snapshot, which holds up no job."""
    with transaction(engine, "REPEATABLE READ") as connection:
        set_up(connection)
        if all_rows:
            require_all_rows(connection)
        yield connection


def require_all_rows(connection: Connection) -> None:
    """Under row-level security, statements now fail where they would have seen only some rows."""
    set_locally(connection, "row_security", "off")


def set_up(connection: Connection) -> None:
    for name, value in SETTINGS.items():
        set_locally(connection, name, value)
    run(connection, templates.fixed("database.sql").watch_the_client())
