"""The transaction of a reindex, and its bookkeeping."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection, Engine

from fmindex.errors import ServerError
from fmindex.store import catalog, objects, reader, templates
from fmindex.store.definition import Definition
from fmindex.store.session import run, set_locally


class Due(NamedTuple):
    pending: int
    fitted: bool
    mapped: bool
    fitted_rows: int
    changed_rows: int
    rewired: bool
    rewritten: bool
    pivot_changed: bool
    segments: int
    last_id: int


@contextmanager
def transaction(engine: Engine, isolation: str = "READ COMMITTED") -> Iterator[Connection]:
    with engine.connect().execution_options(isolation_level=isolation) as connection, connection.begin():
        reader.driver(connection)
        yield connection


class Upkeep:
    """One job's view of one index."""

    def __init__(self, connection: Connection, definition: Definition) -> None:
        self.connection = connection
        self.definition = definition
        self._sql = definition.sql("index/upkeep.sql")

    def due(self) -> Due:
        return Due(**run(self.connection, self._sql.due()).mappings().one())

    def count(self) -> tuple[int, int]:
        """The table's rows, and those whose value is not NULL."""
        rows, filled = run(self.connection, self._sql.count()).one()
        return rows, filled

    def purge(self) -> tuple[int, int]:
        """Remove the pending rows' old entries, and count them: images, and unusable rows."""
        images, unusable = run(self.connection, self._sql.purge()).one()
        return images, unusable

    def finish_fit(self, method: str | None, rows: int, unusable: int, segments: int) -> None:
        run(self.connection, self._sql.clear_log(), whole=True)
        run(
            self.connection,
            self._sql.save_fit(),
            method=method,
            rows=rows,
            unusable=unusable,
            segments=segments,
        )

    def finish_update(self, changed: int, rows: int, unusable: int, segments: int) -> None:
        """`rows` and `unusable` are differences."""
        run(self.connection, self._sql.clear_log(), whole=False)
        run(
            self.connection,
            self._sql.update_fit(),
            changed=changed,
            rows=rows,
            unusable=unusable,
            segments=segments,
        )


@contextmanager
def snapshot(engine: Engine, definition: Definition) -> Iterator[Upkeep]:
    """The log entries that this transaction sees are those of the writes that it sees.

    The locks come before the first query, which takes the snapshot. So it shows the whole work of the job
    before, and no TRUNCATE or swap can come between it and the rows.
    """
    with transaction(engine, "REPEATABLE READ") as connection:
        objects.lock(connection, definition)
        run(connection, templates.fixed("source.sql").lock(definition.names.table, "ACCESS SHARE"))
        set_locally(connection, "row_security", "off")  # an error, in place of a fit on some of the rows
        set_locally(connection, "jit", "off")
        set_locally(connection, "extra_float_digits", "1")
        entry = catalog.entry(connection, definition.name)
        if entry.definition != definition or not objects.is_wired(connection, entry):
            raise ServerError(f'The table of "{definition.name}" was altered just now: run reindex again.')
        yield Upkeep(connection, definition)


def vacuum(engine: Engine, definition: Definition) -> None:
    """Every search reads the log, so its dead entries should not wait for autovacuum."""
    with transaction(engine, "AUTOCOMMIT") as connection:
        run(connection, definition.sql("index/upkeep.sql").vacuum())
