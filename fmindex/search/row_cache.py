"""Deciding when to read an index's rows into the cache, and keeping them up to date."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import compress

import numpy as np
import psycopg
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.cache import compact_rows
from fmindex.cache.rows import CachedRows, Part
from fmindex.metrics.base import Metric
from fmindex.metrics.fixed import rows_at_once
from fmindex.metrics.vector import VectorMetric
from fmindex.store.background import Background, Connect
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import fits
from fmindex.store.searching.cache import CacheStatements
from fmindex.store.session import atomic, message, off_the_loop

# Loading is put off until the server's searches have taken about as long as it will. These are in seconds.
LOADING = 1.5
LOADING_A_ROW = 10e-6
BATCH = 2048
STALE_SHARE = 0.25  # with more of its rows purged or to be read, the cache waits to be loaded anew

log = logging.getLogger("fmindex")


class RowCache:
    """`rows` is only ever replaced whole, so threads need no lock to search it."""

    def __init__(
        self, definition: Definition, metric: Metric, statements: CacheStatements, room: int
    ) -> None:
        self.rows: CachedRows | None = None
        self.seconds_on_server = 0.0  # of the searches that a cache might have spared
        self._definition = definition
        self._metric = metric
        self._statements = statements
        self._room = room
        self._catching_up = threading.Lock()
        self._background = Background()
        self._loads_in_background = True
        self._price = LOADING

    def load_if_due(self, connection: Connection) -> bool:
        """Start to load in the background, while searches go to the server. True if there are rows now.

        Where that has failed, the caller's connection loads. It may have another role, or be the only one.
        """
        if self.seconds_on_server <= self._price or self._background.is_busy:
            return False
        usable_rows = self._statements.usable_rows(connection)
        if not usable_rows:  # there is no fit yet, or none that this caller may see
            self.seconds_on_server = 0.0
        self._price = max(self._price, LOADING + LOADING_A_ROW * usable_rows)
        if self.seconds_on_server <= self._price:
            return False
        if not (self._loads_in_background and self._background.start(connection, self._load_in_background)):
            with _optional(connection):
                self.load(connection)
        return self.rows is not None

    def load(self, connection: Connection) -> bool:
        """A failed load doubles the wait before the next, so that it cannot slow every search."""
        self.rows, self.seconds_on_server, self._price = None, 0.0, 2 * self._price
        stored, version = fits.load(connection, self._definition), self._statements.version(connection, [])
        if stored and version and version.fit == stored.id:
            self.rows = self._completed(connection, CachedRows(version, stored.in_memory().fit, (), []))
        if self.rows:
            self._price = LOADING
            log.info('The cache of "%s" holds %d rows.', self._definition.name, self.rows.version.rows)
        return self.rows is not None

    def _load_in_background(self, connect: Connect) -> None:
        try:
            with connect() as connection:
                can_read = self._statements.usable_rows(connection) > 0
                self._loads_in_background = can_read
                if can_read:
                    self.load(connection)
        except (DBAPIError, psycopg.Error, OSError) as error:
            self._loads_in_background = False
            log.info(
                'The cache of "%s" could not load in the background: %s',
                self._definition.name,
                message(error),
            )

    def catch_up(self, connection: Connection, rows: CachedRows, token: str) -> bool:
        """A snapshot has shown another token. Read its new segments, if it descends from the cached one.

        An older snapshot leaves the cache as it is. Any other, as after a refit or a restore, empties it.
        """
        if token in rows.version.tokens or not self._catching_up.acquire(blocking=False):
            return False
        try:
            caught_up = None
            with _optional(connection):
                version = self._statements.version(connection, rows.unsure)
                if version and rows.token in version.tokens:
                    carried = rows.carried_over(version)
                    caught_up = self._completed(connection, carried) if _is_mostly_fresh(carried) else None
            self.rows, self.seconds_on_server = caught_up, 0.0
        finally:
            self._catching_up.release()
        return self.rows is not None

    def _completed(self, connection: Connection, rows: CachedRows) -> CachedRows | None:
        """With the segments that it lacks. None if they do not fit, or the snapshot cannot vouch for them."""
        length = self._metric.length_for(rows.fit) if isinstance(self._metric, VectorMetric) else 1
        if rows.version.rows * length > self._room:
            return None
        for segments, ids in rows.unread():
            read = self._read(connection, rows, frozenset(it.number for it in segments), ids, length)
            if read is None:
                return None
            rows = read
        return rows if rows.parts else None

    def _read(
        self, connection: Connection, rows: CachedRows, segments: frozenset[int], ids: range, length: int
    ) -> CachedRows | None:
        is_array = self._definition.source.value.type.is_array
        compact = off_the_loop(connection, partial(compact_rows, self._metric, rows.fit, is_array))
        room, most_unsure = (
            self._room - sum(part.bytes for part in rows.parts),
            rows.most_fetched,
        )
        taken, unsure = list[int](), list(rows.unsure)
        batch_size = min(BATCH, rows_at_once(length))
        with self._statements.rows(connection, rows.token, ids, most_unsure, batch_size) as batches:
            if batches is None:
                return None
            for batch in batches:
                if batch.ids:
                    taken += compress(batch.ids, off_the_loop(connection, partial(compact.add, batch.values)))
                unsure += batch.unsure
                if compact.bytes + 8 * len(taken) > room or len(unsure) > 2 * most_unsure:
                    return None
        parts = rows.parts
        if taken:
            off_the_loop(connection, compact.finish)
            parts += (Part(segments, compact, np.array(taken, np.int64)),)
        return rows._replace(parts=parts, unsure=[*dict.fromkeys(unsure)])


def _is_mostly_fresh(rows: CachedRows) -> bool:
    unread = sum(segment.size for segments, _ in rows.unread() for segment in segments)
    purged = sum(len(part.ids) for part in rows.parts) + unread - rows.version.rows
    return max(unread, purged) <= STALE_SHARE * rows.version.rows


@contextmanager
def _optional(connection: Connection) -> Iterator[None]:
    """A read that the server refuses, say by a statement_timeout, must not fail a search."""
    with suppress(DBAPIError), atomic(connection):
        yield
