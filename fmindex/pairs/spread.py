"""All pairs on an executor: each task pairs two ranges of keys, in one shared snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import combinations_with_replacement, product
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Engine

from fmindex import limits, workers
from fmindex.metrics.base import Fit, Metric
from fmindex.pairs.job import Pair, PairsJob, connected_metric, in_order, stored_fit
from fmindex.pairs.plan import plan
from fmindex.progress import Progress, silent
from fmindex.spool import Spool
from fmindex.store import remote, sharing, transactions
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import reader
from fmindex.store.indexing.upkeep import Upkeep
from fmindex.store.searching import tables
from fmindex.store.session import translate_errors
from fmindex.store.sharing import Range, Snapshot

RANGE_ROWS = 200_000
FEWEST_RANGES = 8
TASKS_AHEAD = 256
TASK_PAIRS = 5_000_000  # they travel as one list


class Side(NamedTuple):
    number: int  # of the range, in the order of keys
    keys: Range


class Task(NamedTuple):
    indexes: Sequence[Definition]
    metric: Metric
    radius: float
    fit: Fit | None
    stored_images: str | None  # the id of the fit, where its images are worth reading
    snapshot: Snapshot

    def run(self, sides: Sequence[Side]) -> list[tuple[Any, ...]]:
        """Two ranges of one table are paired as two tables are. The first has the smaller keys."""
        left, right = sides
        indexes = self.indexes if left == right else [self.indexes[0], self.indexes[-1]]
        with (
            translate_errors("pair ranges of rows in a worker"),
            self.snapshot.joined() as connection,
            Spool() as spool,
        ):
            metric = connected_metric(connection, indexes[0], self.metric).in_worker(self.fit)
            job = PairsJob(connection, spool, indexes, metric, self.radius, silent)
            with closing(
                tables.rows(connection, indexes, None, self.stored_images, [left.keys, right.keys])
            ) as rows:
                job.read(rows)
            job.pair(self.fit, TASK_PAIRS)
            return [
                (distance, (left.number, first), (right.number, second), *keys)
                for distance, first, second, *keys in spool.merged(itemgetter(0, 1, 2))
            ]


def spread_pairs(
    engine: Engine,
    indexes: Sequence[Definition],
    metric: Metric,
    radius: float,
    progress: Progress,
    executor: Any,
) -> Iterator[Pair]:
    with Spool() as spool:
        with transactions.reading(engine) as connection:
            connected = remote.connect(metric, indexes[0], connection)
            stored, costly = stored_fit(connection, indexes[0], connected)
            rows, samples, sides = [], [], []
            for index in indexes:
                sharing.require_unrestricted(connection, index)
                rows.append(Upkeep(connection, index).count()[1])
                samples.append(reader.sample(connection, index, metric.sample_size, rows[-1])[0])
                size = min(RANGE_ROWS, rows[-1] // FEWEST_RANGES + 64)
                whole = sharing.has_null_keys(connection, index)
                ranges = [Range(None, None)] if whole else sharing.ranges(connection, index, size)
                sides.append([Side(*it) for it in enumerate(ranges)])
            fit = plan(indexes, connected, radius, stored, samples, rows)
            task = Task(
                indexes, metric, radius, fit and fit._replace(known=None), costly, Snapshot.export(connection)
            )
            tasks = [*(product(*sides) if len(sides) > 1 else combinations_with_replacement(sides[0], 2))]
            count = 0
            for done, found in enumerate(workers.on_executor(executor, task.run, tasks, TASKS_AHEAD), 1):
                limits.require_pairs(count := count + len(found))
                spool.add_run(found)
                progress("Pairing", done, len(tasks))
        yield from in_order(spool)
