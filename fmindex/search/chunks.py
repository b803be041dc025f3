"""Cutting tables into chunks that fit in memory, and putting those in leaf order."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fmindex.mapping.base import Images, Integers
from fmindex.mapping.leaves import leaf_order
from fmindex.metrics.base import Fit, Metric, Rows
from fmindex.store import binary
from fmindex.store.layout import Layout
from fmindex.store.tables import Row

if TYPE_CHECKING:
    from fmindex.mapping.near import Leaves

CHUNK_BYTES = 256 << 20
ROW_BYTES = 1200  # what a row's images and key take


class Chunk(NamedTuple):
    """Rows that may match. Those in `leaves` come first, and any others have no image."""

    side: int
    keys: list[Any]
    ranks: Integers
    rows: Rows
    leaves: "Leaves | None"

    @property
    def mapped(self) -> int:
        return len(self.leaves.best) if self.leaves else 0


def cut(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each part is of one table."""
    part, taken = list[Row](), 0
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
    part: list[Row],
    decode: Callable[[Any], Any],
    metric: Metric,
    fit: Fit | None,
    radius: float,
    advance: Callable[[int], None],
) -> Chunk | None:
    values = [decode(row.value) for row in part]
    mapped, leaves = np.empty(0, np.intp), None
    if fit:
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
    ranks = np.array([part[row].rank for row in kept])
    return Chunk(
        part[0].side,
        [part[row].key for row in kept],
        ranks,
        metric.pack([values[row] for row in kept]),
        leaves,
    )


def _images(
    part: list[Row], values: list[Any], metric: Metric, fit: Fit, advance: Callable[[int], None]
) -> tuple[Integers, Images]:
    """Which rows have an image, and those images."""
    stored = [place for place, row in enumerate(part) if row.cubes]
    cubes = b"".join(row.cubes for row in part if row.cubes)
    places, images = [np.array(stored, np.intp)], [binary.images(cubes, Layout.of(metric.map(fit, [])[1]))]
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
