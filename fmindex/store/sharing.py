"""Letting other processes read a job's snapshot, each its own range of keys."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, NullPool, create_engine

from fmindex.errors import InputError
from fmindex.store import templates, transactions
from fmindex.store.copy import driver
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run, set_locally

# DDL that waits for the job holds up the workers, for whom the job waits. The server cannot see that circle.
LOCK_WAIT = "5s"


class Range(NamedTuple):
    """Of keys, as text. None stands for no edge."""

    after: tuple[str, ...] | None
    last: tuple[str, ...] | None


class Snapshot(NamedTuple):
    """It can be joined while the transaction that exported it lasts."""

    id: str
    local: dict[str, str]  # the job's own settings
    settings: dict[str, Any]

    @classmethod
    def export(cls, connection: Connection) -> Self:
        about = driver(connection).info
        settings = about.get_parameters() | {"password": about.password or None, "prepare_threshold": None}
        snapshot, role = run(connection, templates.fixed("database.sql").export_snapshot()).one()
        return cls(snapshot, {"role": role, "lock_timeout": LOCK_WAIT}, settings)

    @contextmanager
    def joined(self) -> Iterator[Connection]:
        engine = create_engine("postgresql+psycopg://", connect_args=self.settings, poolclass=NullPool)
        with transactions.transaction(engine, "REPEATABLE READ") as connection:
            run(connection, templates.fixed("database.sql").import_snapshot(self.id))
            for name, value in self.local.items():
                set_locally(connection, name, value)
            transactions.set_up(connection)
            yield connection

    def __repr__(self) -> str:
        return f"<snapshot {self.id}>"


def ranges(
    connection: Connection, definition: Definition, size: int, pending_only: bool = False
) -> Sequence[Range]:
    """Of about `size` rows each, in order. A row with a NULL key is in none, unless there is just one."""
    cuts = run(connection, definition.sql("index/reading.sql").cuts(pending_only), size=size)
    return [Range(*edges) for edges in pairwise([None, *(cut for cut, _ in groupby(map(tuple, cuts))), None])]


def require_unrestricted(connection: Connection, definition: Definition) -> None:
    """A policy may go by settings of the session, which workers do not share."""
    if transactions.is_restricted(connection, definition):
        raise InputError(
            f'Row-level security applies to this role on "{definition.source.table}": '
            "do without workers, or use a role that sees every row."
        )


def has_null_keys(connection: Connection, definition: Definition) -> bool:
    return bool(run(connection, definition.sql("index/reading.sql").has_null_keys()).scalar())
