"""Series, behind the heads of their images and then the query's envelope."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.cache.base import EncodedQuery
from fmindex.cache.whole import WholeRows
from fmindex.compiling import compiled
from fmindex.mapping.base import Floats, Integers, Mask
from fmindex.mapping.envelopes import Envelopes, envelope
from fmindex.metrics.base import Fit, Metric
from fmindex.metrics.dtw import DTW
from fmindex.metrics.warping import warped

Singles = NDArray[np.float32]
BLOCK = 1024
ROUNDING = 1e-5  # of a head in float32, with room to spare


class Query(NamedTuple):
    numbers: Floats
    envelope: Floats  # with no places, unless the rows have one length
    box: Singles
    reach: Callable[[Any], Floats]


class SeriesRows(WholeRows):
    """Rows of one length are kept in float32."""

    metric: DTW

    def __init__(self, metric: Metric, fit: Fit) -> None:
        super().__init__(metric, fit)
        assert isinstance(fit.mapping, Envelopes)
        self._length = int(fit.mapping.length)
        self._is_exact = True
        self._added: list[tuple[NDArray[Any], Integers, Singles]] = []

    def usable(self, values: Sequence[Any]) -> tuple[Mask, Any]:
        mapped, images = self.metric.map(self.fit, values)
        return mapped, (list(compress(values, mapped)), images.head)

    def takes(self, query: Any) -> bool:
        return bool(self.metric.may_match([query])[0])

    def _add(self, rows: Any) -> None:
        series, heads = rows
        with np.errstate(over="ignore"):
            numbers = np.concatenate(series, dtype=np.float32 if self._length else series[0].dtype.type)
        self._is_exact &= numbers.itemsize == series[0].itemsize
        self._added.append((numbers, np.fromiter(map(len, series), np.intp), heads.astype(np.float32)))
        self.bytes += sum(part.nbytes for part in self._added[-1])

    def finish(self) -> None:
        """Heads lie by block, axis and row, so that one instruction serves several rows."""
        self._edges = np.concatenate([[0], *(lengths for _, lengths, _ in self._added)]).cumsum()
        heads = np.concatenate([heads for _, _, heads in self._added])
        blocks = np.pad(heads, ((0, -len(heads) % BLOCK), (0, 0))).reshape(-1, BLOCK, heads.shape[1])
        self._heads = np.ascontiguousarray(blocks.transpose(0, 2, 1))
        self._numbers = np.empty(end := self._edges[-1], self._added[0][0].dtype)
        while self._added:  # piece by piece, or all would be held twice
            numbers = self._added.pop()[0]
            self._numbers[end - len(numbers) : end], end = numbers, end - len(numbers)

    def encode(self, query: Any) -> EncodedQuery:
        """A path has fewer steps than both series have numbers, and no number of a match is farther from 0
        than the query's largest and the radius together."""
        probe = self.metric.probes(self.fit, [query], None)
        box = np.array([probe.low.head[0], probe.high.head[0]], np.float32)
        around = np.empty((2, 0))
        if self._length:
            around = np.array(envelope(query, self._length, self.metric.band, self.metric.channels))
        largest, error = float(abs(query).max()) + 1e-37, 2.0**-23 * math.sqrt(len(query) + self._length)

        def limit(radius: float) -> float:
            if self._is_exact:
                return radius
            return radius + error * (largest + radius) if largest + radius < 1e37 else math.inf

        return EncodedQuery(Query(query, around, box, probe.reach), limit)

    def is_exact(self) -> bool:
        return self._is_exact

    def bounds(self, query: Query) -> Singles:
        return _bounds(self._heads, query.box)[: len(self._edges) - 1]

    def reach(self, query: Query, limit: float) -> float:
        reach = float(query.reach(limit)[0])
        return min(reach + ROUNDING * (reach + float(abs(query.box).sum())), 1e18) ** 2

    def distances(self, query: Query, rows: Integers, limit: float) -> Floats:
        band, channels = self.metric.band, self.metric.channels
        return _refine(self._numbers, self._edges, rows, *query[:2], band, channels, float(limit))


@compiled(fastmath=True)
def _bounds(heads: Singles, box: Singles) -> Singles:
    totals = np.zeros((len(heads), BLOCK), np.float32)
    for block in range(len(heads)):
        for axis in range(heads.shape[1]):
            low, high, numbers, total = box[0, axis], box[1, axis], heads[block, axis], totals[block]
            for row in range(BLOCK):
                gap = max(low - numbers[row], numbers[row] - high, np.float32(0))
                total[row] += gap * gap
    return totals.ravel()


@compiled()
def _refine(
    numbers: NDArray[Any],
    edges: Integers,
    rows: Integers,
    query: Floats,
    around: Floats,
    band: int,
    channels: int,
    most: float,
) -> Floats:
    distances = np.full(len(rows), np.inf)
    for place, row in enumerate(rows):
        series = numbers[edges[row] : edges[row + 1]]
        if _outside(series, around) <= most * (1 + 1e-9):
            distances[place] = warped(query, series, band, channels, most)
    return distances


@compiled(fastmath=True)
def _outside(series: NDArray[Any], around: Floats) -> float:
    total = 0.0
    for place in range(around.shape[1]):
        gap = max(around[0, place] - series[place], series[place] - around[1, place], 0.0)
        total += gap * gap
    return float(np.sqrt(total))
