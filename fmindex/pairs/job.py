"""All pairs within a radius: read the rows once, pair their leaves, refine, and sort in a temporary file."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import combinations_with_replacement, product
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from fmindex import limits
from fmindex.mapping.base import Floats, Integers
from fmindex.metrics.base import Fit, Metric
from fmindex.pairs import chunks
from fmindex.pairs.chunks import Chunk
from fmindex.pairs.plan import plan
from fmindex.progress import Progress
from fmindex.search.fitted import present_fit
from fmindex.spool import Spool
from fmindex.store import remote, values
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing.fits import StoredFit
from fmindex.store.searching import tables
from fmindex.store.session import off_the_loop

RUN = 1 << 20  # pairs that are sorted in memory
REFINED_BYTES = 1 << 20  # of rows at once, so that they stay in the processor's cache


class Pair(NamedTuple):
    """Two rows' keys. Within one index, the smaller is on the left."""

    left: Any
    right: Any
    distance: float


def pairs(
    connection: Connection,
    indexes: Sequence[Definition],
    metric: Metric,
    radius: float,
    expected: str | None,
    progress: Progress,
) -> Iterator[Pair]:
    """One statement reads all rows, so that they are of one snapshot. It ends before the first pair."""
    metric = connected_metric(connection, indexes[0], metric)
    stored, costly = stored_fit(connection, indexes[0], metric)
    with Spool() as spool:
        job = PairsJob(connection, spool, indexes, metric, radius, progress)
        with closing(tables.rows(connection, indexes, expected, costly)) as rows:
            job.read(rows)
        if metric.needs_connection:
            job.pair(job.plan(stored))
        else:
            off_the_loop(connection, lambda: job.pair(job.plan(stored)))
        yield from in_order(spool)


def connected_metric(connection: Connection, definition: Definition, metric: Metric) -> Metric:
    return remote.with_servers_rounding(remote.connect(metric, definition, connection), connection)


def stored_fit(
    connection: Connection, definition: Definition, metric: Metric
) -> tuple[StoredFit | None, str | None]:
    """The index's fit if it can serve, and its id if reading its images is cheaper than mapping again."""
    stored = present_fit(connection, definition, metric) if metric.has_exact_filter else None
    if stored is None:
        return None, None
    return stored.in_memory(), stored.id if metric.is_custom else None


def in_order(spool: Spool) -> Iterator[Pair]:
    for distance, _, _, left, right in spool.merged(itemgetter(0, 1, 2)):
        yield Pair(left, right, distance)


class PairsJob:
    """Holds one chunk at a time, and for pairing two. The others wait in the spool."""

    def __init__(
        self,
        connection: Connection,
        spool: Spool,
        indexes: Sequence[Definition],
        metric: Metric,
        radius: float,
        progress: Progress,
    ) -> None:
        self._spool = spool
        self._indexes = indexes
        self._decoders = [values.decoder(connection, index) for index in indexes]
        self._metric = metric
        self._radius = radius
        self._progress = progress
        self._parts: list[int | list[tables.TableRow]] = []
        self._samples: list[list[tuple[float, Any]]] = [[] for _ in indexes]
        self._rows = [0 for _ in indexes]
        self._done = 0

    def read(self, rows: Iterator[tables.TableRow]) -> None:
        random, size = np.random.default_rng(0), self._metric.sample_size
        for part in chunks.cut(rows):
            if self._parts:
                self._parts[-1] = self._spool.put(self._parts[-1])
            self._parts.append(part)
            self._rows[part[0].side] += len(part)
            lots, sample = random.random(len(part)), self._samples[part[0].side]
            sample += [(lots[row], part[row].value) for row in lots.argsort()[:size]]
            sample[:] = sorted(sample, key=itemgetter(0))[:size]

    def plan(self, stored: StoredFit | None) -> Fit | None:
        samples = [
            [decode(value) for _, value in it]
            for decode, it in zip(self._decoders, self._samples, strict=True)
        ]
        return plan(self._indexes, self._metric, self._radius, stored, samples, self._rows)

    def pair(self, fit: Fit | None, most: int | None = None) -> None:
        """Leaves the pairs in the spool, as sorted runs."""
        several, count = len(self._parts) > 1, 0
        sides: list[list[tuple[int | Chunk, int]]] = [[] for _ in self._indexes]
        while self._parts:
            part = self._take(self._parts.pop())
            chunk = chunks.arrange(
                part, self._decoders[part[0].side], self._metric, fit, self._radius, self._mapped
            )
            del part
            if chunk:
                sides[chunk.side].append((self._spool.put(chunk) if several else chunk, len(chunk.keys)))
        tasks = list(product(*sides) if len(sides) > 1 else combinations_with_replacement(sides[0], 2))
        done, total = 0, sum(size for (_, size), _ in tasks)
        for (first, size), (second, _) in tasks:
            left = self._take(first)
            found, right = list[tuple[Floats, Integers]](), left if second is first else self._take(second)
            for share, candidates in chunks.candidates(left, right, fit, self._radius):
                for near in self._refine(left, right, candidates):
                    found.append(near)
                    limits.require_pairs(count := count + len(near[0]), most)
                self._progress("Pairing", done + int(share * size), total)
                if len(found) > 1000 or sum(len(distances) for distances, _ in found) > RUN:
                    found = self._keep(left, right, found, RUN)
            self._keep(left, right, found, 1)
            done += size
            del left, right

    def _take(self, held: Any) -> Any:
        return self._spool.get(held) if isinstance(held, int) else held

    def _mapped(self, rows: int) -> None:
        self._done += rows
        self._progress("Mapping", self._done, sum(self._rows))

    def _refine(self, left: Chunk, right: Chunk, candidates: Integers) -> Iterator[tuple[Floats, Integers]]:
        step = max(16, REFINED_BYTES // left.rows[:1].nbytes)
        step = min(step, self._metric.at_once(1))
        for start in range(0, candidates.shape[1], step):
            a, b = part = candidates[:, start : start + step]
            if left.side == right.side:
                a, b = part = part[:, left.ranks[a] != right.ranks[b]]
            rows = left.rows[a], right.rows[b]
            if not self._metric.is_symmetric and left.side == right.side:
                turned = left.ranks[a] > right.ranks[b]
                rows = np.where(turned, rows[1], rows[0]), np.where(turned, rows[0], rows[1])
            if len(a):
                distances = self._metric.paired(*rows, self._radius)
                if (near := distances <= self._radius).any():
                    yield distances[near], part[:, near]

    def _keep(
        self, left: Chunk, right: Chunk, found: list[tuple[Floats, Integers]], fewest: int
    ) -> list[tuple[Floats, Integers]]:
        """Write what was found as a run if there are so many, or else give it back in one piece."""
        if not found:
            return []
        distances, (a, b) = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
        if len(distances) < fewest:
            return [(distances, np.array([a, b]))]
        keys, places = [*left.keys, *right.keys], np.array([a, b + len(left.keys)])
        ranks = np.array([left.ranks[a], right.ranks[b]])
        if left.side == right.side:
            places = np.take_along_axis(places, ranks.argsort(axis=0), axis=0)
            ranks.sort(axis=0)
        order = np.lexsort((*ranks[::-1], distances))
        self._spool.add_run(
            (distance, first, second, keys[a], keys[b])
            for part in np.array_split(order, len(order) // 4096 + 1)
            for distance, first, second, a, b in zip(
                distances[part].tolist(), *ranks[:, part].tolist(), *places[:, part].tolist(), strict=True
            )
        )
        return []
