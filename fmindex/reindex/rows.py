"""Mapping a table's rows, here or on an executor."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import Connection

from fmindex import workers
from fmindex.mapping.base import Images
from fmindex.metrics.base import Fit, Metric
from fmindex.store import remote, sharing
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import reader
from fmindex.store.session import translate_errors
from fmindex.store.sharing import Range, Snapshot

RANGE_ROWS = 8192
COSTLY_RANGE_ROWS = 1024
FEWEST_RANGES = 64  # so that a small table keeps a cluster busy too
ROWS_AHEAD = 1 << 18  # whose images wait in memory


class MappedRows(NamedTuple):
    """A batch of rows, by their keys."""

    keys: list[bytes]
    images: Images
    may_match: list[bytes]  # these have no image, so every search refines them
    never_match: list[bytes]


class Mapper(NamedTuple):
    """`metric` is not connected to any server, so that all of this can be sent."""

    definition: Definition
    metric: Metric
    fit: Fit
    pending_only: bool

    def batches(self, connection: Connection, rows: int, executor: Any) -> Generator[MappedRows]:
        if executor is None:
            yield from self._of_range(connection, None)
            return
        size = min(COSTLY_RANGE_ROWS if self.metric.is_custom else RANGE_ROWS, rows // FEWEST_RANGES + 64)
        ranges = sharing.ranges(connection, self.definition, size, self.pending_only)
        work = partial(
            self._replace(fit=self.fit._replace(known=None))._in_worker, Snapshot.export(connection)
        )
        for batches in workers.on_executor(executor, work, ranges, ROWS_AHEAD // size):
            yield from batches

    def _in_worker(self, snapshot: Snapshot, keys: Range) -> list[MappedRows]:
        with translate_errors("read a range of rows in a worker"), snapshot.joined() as connection:
            return [*self._replace(metric=self.metric.in_worker(self.fit))._of_range(connection, keys)]

    def _of_range(self, connection: Connection, keys: Range | None) -> Iterator[MappedRows]:
        metric = remote.connect(self.metric, self.definition, connection.engine)
        size = min(metric.sample_size, metric.at_once(len(self.fit.pivots)))
        with closing(reader.batches(connection, self.definition, self.pending_only, size, keys)) as batches:
            for batch in batches:
                mapped, images = metric.map(self.fit, batch.values)
                others = [*compress(batch.keys, ~mapped)]
                may_match = metric.may_match([*compress(batch.values, ~mapped)])
                never_match = [*compress(others, ~may_match), *batch.null_keys]
                yield MappedRows(
                    [*compress(batch.keys, mapped)], images, [*compress(others, may_match)], never_match
                )
