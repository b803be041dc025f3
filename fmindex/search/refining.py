"""Refining candidates in Python, with as few distances as their bounds allow."""

import heapq
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from fmindex import limits
from fmindex.mapping.base import Probes
from fmindex.metrics.base import Metric, fingerprint
from fmindex.metrics.python_function import PythonMetric
from fmindex.store.searching.selects import Request
from fmindex.store.searching.statements import Match, Row

type Seen = dict[bytes, float]  # the distances of seeds, by the fingerprints of their values

WAVE = 128  # how many rows a compiled distance gets at once


class Bounds(NamedTuple):
    """What the rows' bounds mean. With a `unit`, they are differences of true distances, in that unit."""

    probe: Probes
    unit: float | None


class Refiner:
    """Keeps the best matches so far. Once there are k, the k-th distance narrows the radius."""

    def __init__(
        self,
        metric: Metric,
        request: Request,
        radius: float,
        bounds: Bounds | None,
        seen: Seen,
        are_seeds: bool,
    ) -> None:
        self.refined = 0
        self.defined = 0  # how many rows had a distance
        self.last_value: Any = None
        self._metric = metric
        self._request = request
        self._bounds = bounds
        self._seen = seen
        self._caller = metric.caller if isinstance(metric, PythonMetric) else None
        self._remembers = are_seeds and self._caller is not None  # a seed comes again among the candidates
        self._k = math.inf if request.k is None else request.k
        self._heap: list[tuple[float, int, Any]] = []  # negated, so that the worst match is on top
        self._narrow(radius)

    @property
    def has_k(self) -> bool:
        return len(self._heap) == self._k

    @property
    def last_rank(self) -> int:
        """The rank by key of the worst match."""
        return -self._heap[0][1]

    def take(self, rows: Sequence[Row]) -> bool:
        """Refine rows, which come by rising bound. False once the rest are out of reach."""
        start = 0
        while start < len(rows) and self._k:
            wanted = max(self._caller.wave() if self._caller else WAVE, self._k - len(self._heap))
            wave = rows[start : start + int(min(wanted, len(rows)))]
            self._refine([row for row in wave if self._may_win(row)] if self._bounds else wave)
            if wave[-1].bound > self._reach:
                return False
            limits.require_matches(len(self._heap))
            start += len(wave)
        return bool(self._k)

    def matches(self) -> list[Match]:
        return [Match(key, -negated) for negated, _, key in sorted(self._heap, reverse=True)]

    def _may_win(self, row: Row) -> bool:
        """Whole distances have no rounding, so a row whose bound is the k-th distance can at best tie."""
        if self.has_k and self._caller and self._caller.whole and self._bounds and self._bounds.unit:
            return (row.bound * self._bounds.unit, row.rank) <= (self.radius, self.last_rank)
        return row.bound <= self._reach

    def _refine(self, rows: Sequence[Row]) -> None:
        if self._seen:
            rows = [row for row in rows if not self._offer_if_seen(row)]
        distances = self._metric.scan(self._request.query, [row.value for row in rows], self.radius)
        self.refined += len(rows)
        for row, distance in zip(rows, distances.tolist(), strict=True):
            if self._remembers:
                self._seen[fingerprint(row.value)] = distance
            self._offer(row, distance)

    def _offer_if_seen(self, row: Row) -> bool:
        distance = self._seen.get(fingerprint(row.value))
        if distance is not None:
            self._offer(row, distance)
        return distance is not None

    def _offer(self, row: Row, distance: float) -> None:
        self.last_value, page = row.value, self._request.after
        self.defined += not math.isnan(distance)
        if not distance <= self.radius or (page and (distance, row.is_after_page) <= (page.distance, False)):
            return
        add = heapq.heappushpop if self.has_k else heapq.heappush
        add(self._heap, (-distance, -row.rank, row.key))
        if self.has_k and -self._heap[0][0] < self.radius:
            self._narrow(-self._heap[0][0])

    def _narrow(self, radius: float) -> None:
        self.radius = radius
        self._reach = float(self._bounds.probe.reach(radius)[0]) if self._bounds else math.inf
