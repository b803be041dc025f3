"""Deciding when to load an index's summary, and keeping it up to date."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.cache import new_summary
from fmindex.metrics.base import Metric
from fmindex.metrics.vector import VectorMetric
from fmindex.search.held import Held, most_fetched, summarise
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import fits
from fmindex.store.searching.memory import Statements, Version
from fmindex.store.session import atomic, off_the_loop

# Loading is put off until the server's searches have taken about as long as it will. In seconds:
LOADING = 1.5
LOADING_A_ROW = 10e-6
MOST_PARTS = 16
STALE_SHARE = 0.25


class Keeper:
    """`held` is only ever replaced whole, so threads need no lock to search it."""

    def __init__(self, definition: Definition, metric: Metric, room: int) -> None:
        self.held: Held | None = None
        self.spent = 0.0  # the seconds that searches on the server have taken
        self.statements = Statements(definition)
        self._definition = definition
        self._metric = metric
        self._room = room
        self._loading = threading.Lock()
        self._price = LOADING

    def load_if_due(self, connection: Connection) -> None:
        if self.held is None and self.spent > self._price:
            self._price = max(self._price, LOADING + LOADING_A_ROW * self.statements.count(connection))
            if self.spent > self._price:
                with _optional(connection):
                    self.load(connection)

    def load(self, connection: Connection) -> bool:
        """After a load that came to nothing, the next waits twice as long."""
        if self._loading.acquire(blocking=False):
            try:
                self.spent, self._price = 0.0, 2 * self._price
                stored = fits.load(connection, self._definition)
                self.held = stored and self._read(connection, stored, None)
                self._price = LOADING if self.held else self._price
            finally:
                self._loading.release()
        return self.held is not None

    def catch_up(self, connection: Connection, held: Held, version: Version) -> bool:
        """Read the rows of newer segments. Where much has changed, a later search loads anew."""
        if (version.fit == held.version.fit and version < held.version) or not self._loading.acquire(
            blocking=False
        ):
            return False
        try:
            added = sum(len(part.edges) for part in held.parts[1:])
            stale = max(version.changed_rows - held.first.changed_rows, added) > STALE_SHARE * held.rows
            fresh = version.fit == held.version.fit and not stale and len(held.parts) < MOST_PARTS
            caught_up = None
            if fresh:
                with _optional(connection):
                    caught_up = self._read(connection, fits.StoredFit(version.fit, held.fit), held)
            self.held, self.spent = caught_up, 0.0
        finally:
            self._loading.release()
        return self.held is not None

    def _read(self, connection: Connection, stored: fits.StoredFit, held: Held | None) -> Held | None:
        parts, rows = (held.parts, held.rows) if held else ((), self.statements.count(connection))
        length = self._metric.length_for(stored.fit) if isinstance(self._metric, VectorMetric) else 1
        if rows * length > self._room:
            return None
        is_array = self._definition.source.value.type.is_array
        empty = off_the_loop(connection, lambda: new_summary(self._metric, stored.fit, is_array))
        after, also = (held.version, held.unsure) if held else (None, [])
        with self.statements.rows(connection, after, also, most_fetched(rows), length) as found:
            if found is None or not found[0].fit.startswith(stored.id) or (after and found[0] < after):
                return None
            read = summarise(connection, found[1], empty, self._room - sum(part.bytes for part in parts))
        return read and Held(
            found[0], stored.fit, parts + read[0], read[1], held.first if held else found[0], rows
        )


@contextmanager
def _optional(connection: Connection) -> Iterator[None]:
    """A read that the server refuses, say by a statement_timeout, must not fail a search."""
    with suppress(DBAPIError), atomic(connection):
        yield
