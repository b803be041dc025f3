"""The transactions that jobs run for themselves."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine

from fmindex.errors import ServerError
from fmindex.store import templates
from fmindex.store.copy import driver
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run, set_locally

SETTINGS = {
    "search_path": "pg_catalog, pg_temp",
    "jit": "off",
    "row_security": "on",
    "extra_float_digits": "1",
    "DateStyle": "ISO",
}


@contextmanager
def transaction(engine: Engine, isolation: str = "READ COMMITTED") -> Iterator[Connection]:
    with engine.connect().execution_options(isolation_level=isolation) as connection, connection.begin():
        driver(connection)
        yield connection


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """One snapshot, which holds up no job."""
    with transaction(engine, "REPEATABLE READ") as connection:
        set_up(connection)
        yield connection


def is_restricted(connection: Connection, definition: Definition) -> bool:
    """Whether row-level security applies to this role on the index's table."""
    return bool(run(connection, definition.sql("index/reading.sql").is_restricted()).scalar())


def require_all_rows(connection: Connection, definition: Definition) -> None:
    """An index of some of the rows would lose the others."""
    if is_restricted(connection, definition):
        raise ServerError(
            f'Row-level security hides rows of "{definition.source.table}" from this role: '
            "use a role that sees every row, such as one with BYPASSRLS."
        )


def set_up(connection: Connection) -> None:
    for name, value in SETTINGS.items():
        set_locally(connection, name, value)
    run(connection, templates.fixed("database.sql").watch_the_client())
