"""Cutting tables into chunks that fit in memory, and finding the rows of two that may match."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fmindex.cache import compact_rows
from fmindex.cache.base import CompactRows
from fmindex.mapping.base import Images, Integers
from fmindex.mapping.leaves import leaf_order
from fmindex.metrics.base import Fit, Metric, Rows
from fmindex.metrics.bits import BitsMetric
from fmindex.store import binary
from fmindex.store.layout import Layout
from fmindex.store.searching.tables import TableRow
from fmindex.workers import in_threads

if TYPE_CHECKING:
    from fmindex.mapping.near import Leaves

CHUNK_BYTES = 256 << 20
SHORT_BITS = 256
ROW_BYTES = 1200  # what a row's images and key take


class Chunk(NamedTuple):
    """Rows that may match. Those in `leaves` come first, and any others have no image.

    Images rule out few short hashes and few sets, so those come with their `compact` instead.
    """

    side: int
    keys: list[Any]
    ranks: Integers
    rows: Rows
    leaves: Leaves | None
    compact: CompactRows | None = None
    values: Sequence[Any] = ()

    @property
    def mapped(self) -> int:
        return len(self.leaves.best) if self.leaves else 0


def cut(rows: Iterable[TableRow]) -> Iterator[list[TableRow]]:
    """Each part is of one table."""
    part, taken = list[TableRow](), 0
    for row in rows:
        if part and (taken > CHUNK_BYTES or row.side != part[0].side):
            yield part
            part, taken = [], 0
        part.append(row)
        taken += (
            ROW_BYTES + sys.getsizeof(row.value) + (32 * len(row.value) if type(row.value) is list else 0)
        )
    if part:
        yield part


def arrange(
    part: list[TableRow],
    decode: Callable[[Any], Any],
    metric: Metric,
    fit: Fit | None,
    radius: float,
    advance: Callable[[int], None],
) -> Chunk | None:
    values = [decode(row.value) for row in part]
    mapped, leaves, compact = np.empty(0, np.intp), None, None
    of_arrays = isinstance(values[0], frozenset)
    if fit and isinstance(metric, BitsMetric) and (of_arrays or metric.length_for(fit) <= SHORT_BITS):
        compact = compact_rows(metric, fit, of_arrays)
        if len(mapped := np.flatnonzero(compact.add(values))):
            compact.finish()
    elif fit:
        from fmindex.mapping.near import LEAF, Leaves

        mapped, images = _images(part, values, metric, fit, advance)
        order = leaf_order(images.head, LEAF)
        mapped, images = mapped[order], images.take(order)
        if len(mapped):
            leaves = Leaves.of(images, metric.probes(fit, [values[row] for row in mapped], images), radius)
    others = np.setdiff1d(np.arange(len(part)), mapped)
    kept = [*mapped.tolist(), *compress(others.tolist(), metric.may_match([values[row] for row in others]))]
    if not kept:
        return None
    keys, ranks = [part[row].key for row in kept], np.array([part[row].rank for row in kept])
    values = [values[row] for row in kept]
    return Chunk(part[0].side, keys, ranks, metric.pack(values), leaves, compact, values if compact else ())


def candidates(left: Chunk, right: Chunk, fit: Fit | None, radius: float) -> Iterator[tuple[float, Integers]]:
    """Rows of the two chunks that may match, with the share of `left` that is done."""
    count = len(left.keys)
    if right.compact:
        for start in range(0, count, 64):
            near = [_near(right, value, radius) for value in left.values[start : start + 64]]
            found = np.array([start + np.arange(len(near)).repeat([*map(len, near)]), np.concatenate(near)])
            yield (start + len(near)) / count, found[:, found[0] < found[1]] if left is right else found
        return
    if fit and left.leaves and right.leaves:
        from fmindex.mapping.near import LEAF, near_pairs

        rests = (
            near_pairs(left.leaves, right.leaves, fit.mapping, it) for it in range(len(left.leaves.heads))
        )
        for leaf, started in enumerate(in_threads(lambda rest: chain([next(rest)], rest), rests)):
            for found in started:
                yield min(leaf * LEAF + LEAF, left.mapped) / count, found
    # A row that has no image may be near any other.
    for a in range(left.mapped, count):
        others = np.arange(a if left is right else len(right.keys))
        yield ((a + 1) / count) ** 2, np.array([np.full(len(others), a), others])
    if left is not right:
        for b in range(right.mapped, len(right.keys)):
            yield 1, np.array([np.arange(left.mapped), np.full(left.mapped, b)])


def _near(chunk: Chunk, value: Any, radius: float) -> Integers:
    assert chunk.compact is not None
    search = partial(chunk.compact.near, chunk.compact.encode(value), 0, radius)
    near = search(1000) or search(len(chunk.keys))
    assert near is not None
    return near.rows


def _images(
    part: list[TableRow], values: list[Any], metric: Metric, fit: Fit, advance: Callable[[int], None]
) -> tuple[Integers, Images]:
    """Which rows have an image, and those images."""
    stored = [place for place, row in enumerate(part) if row.cubes]
    cubes = b"".join(row.cubes for row in part if row.cubes)
    places, images = (
        [np.array(stored, np.intp)],
        [binary.images(cubes, Layout.of(metric.map(fit, [])[1], in_halves=False))],
    )
    advance(len(stored))
    rest = np.setdiff1d(np.arange(len(part)), stored)
    size = min(1024, metric.at_once(len(fit.pivots)))
    for start in range(0, len(rest), size):
        batch = rest[start : start + size]
        has_image, new = metric.map(fit, [values[row] for row in batch])
        places.append(batch[has_image])
        images.append(new)
        advance(len(batch))
    return np.concatenate(places), Images.joined(images)
