"""A reindex's snapshot, and its bookkeeping."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection, Engine

from fmindex.errors import ServerError
from fmindex.store import templates
from fmindex.store.definitions import catalog, objects
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run, run_script
from fmindex.store.transactions import require_all_rows, set_up, transaction


class Due(NamedTuple):
    pending: int
    fitted: bool
    mapped: bool
    rows: int
    fitted_rows: int
    changed_rows: int
    unmeasured_rows: int
    fitted_pruning: float
    missed_writes: bool
    rewritten: bool
    pivot_changed: bool
    image_changed: bool
    last_segment: int
    last_id: int


class Segment(NamedTuple):
    number: int
    rows: int
    leaves: int


class Upkeep:
    """One job's view of one index."""

    def __init__(self, connection: Connection, definition: Definition) -> None:
        self.connection = connection
        self.definition = definition
        self._sql = definition.sql("index/upkeep.sql")
        self._segments = definition.sql("index/segments.sql")

    def due(self) -> Due:
        return Due(**run(self.connection, self._sql.due()).mappings().one())

    def count(self) -> tuple[int, int]:
        """The table's rows, and those whose value is not NULL."""
        rows, filled = run(self.connection, self._sql.count()).one()
        return rows, filled

    def purge(self) -> tuple[int, int]:
        """Remove the pending rows' old entries, and count them: all, and the unusable."""
        rows, unusable = run(self.connection, self._segments.purge()).one()
        return rows, unusable

    def segments(self) -> list[Segment]:
        return [Segment(*row) for row in run(self.connection, self._segments.segments())]

    def remove_segments(self, numbers: Sequence[int]) -> None:
        if numbers:
            run(self.connection, self._segments.remove_segments(numbers))

    def finish_fit(
        self,
        why: str,
        method: str | None,
        pruning: float | None,
        filled: int,
        rows: int,
        unusable: int,
        segments: int,
    ) -> None:
        run(self.connection, self._sql.clear_log(), whole=True)
        counts = {"filled": filled, "rows": rows, "unusable": unusable, "segments": segments}
        run(self.connection, self._sql.save_fit(), why=why, method=method, pruning=pruning, **counts)
        if method and (script := self._sql.time_scan().strip()):
            run_script(self.connection, script)

    def finish_update(
        self, changed: int, pruning: float | None, rows: int, unusable: int, last_segment: int
    ) -> None:
        """`rows` and `unusable` are differences. `pruning` is None if it was not measured."""
        run(self.connection, self._sql.clear_log(), whole=False)
        counts = {"changed": changed, "rows": rows, "unusable": unusable, "last_segment": last_segment}
        run(self.connection, self._sql.update_fit(), pruning=pruning, **counts)


def attach(engine: Engine, name: str, wait: bool) -> Definition | None:
    """Catch up with the table and its new partitions. None if it is gone."""
    with transaction(engine) as connection:
        set_up(connection)
        if definition := objects.attach(connection, name, wait):
            require_all_rows(connection, definition)
            run_script(connection, definition.sql("index/upkeep.sql").take_in_parts())
        return definition


@contextmanager
def snapshot(engine: Engine, definition: Definition) -> Iterator[Upkeep]:
    """The log entries that this transaction sees are those of the writes that it sees.

    The locks come before the first query, which takes the snapshot. So it shows the whole work of the job
    before, and no TRUNCATE or swap can come between it and the rows.
    """
    with transaction(engine, "REPEATABLE READ") as connection:
        objects.lock(connection, definition)
        run(connection, templates.fixed("source.sql").lock(definition.names.table, "ACCESS SHARE"))
        set_up(connection)
        require_all_rows(connection, definition)
        entry = catalog.entry(connection, definition.name)
        if entry.definition != definition or not objects.has_triggers(connection, entry):
            raise ServerError(f'The table of "{definition.name}" was altered just now: run reindex again.')
        yield Upkeep(connection, definition)
        require_all_rows(connection, definition)  # a role can lose BYPASSRLS whatever is locked
