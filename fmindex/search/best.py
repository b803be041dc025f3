"""Refining candidates in Python, with as few distances as their bounds allow."""

import heapq
import math
from collections.abc import Sequence
from typing import Any

from fmindex import limits
from fmindex.mapping.base import Probes
from fmindex.metrics.base import Metric, fingerprint
from fmindex.metrics.python_function import PythonMetric
from fmindex.search.server import Match
from fmindex.store.searching.calls import Candidate
from fmindex.store.searching.selects import Request

Known = dict[str, tuple[bytes, float]]  # by a seed's key, the fingerprint of its value and its distance
WAVE = 128  # of a compiled distance


class Best:
    """The best matches so far. Once there are k, the k-th distance narrows the radius.

    `unit` is given where bounds are differences of the function's own distances, in that unit.
    """

    def __init__(
        self, metric: Metric, request: Request, probe: Probes | None, unit: float | None, known: Known
    ) -> None:
        self.refined = 0
        self.defined = 0
        self.last: Any = None
        self._metric = metric
        self._request = request
        self._probe = probe
        self._unit = unit
        self._known = known
        self._caller = metric.caller if isinstance(metric, PythonMetric) else None
        self._k = math.inf if request.k is None else request.k
        self._heap: list[tuple[float, int, Any]] = []  # the worst match is on top
        self._narrow(math.inf if request.radius is None else request.radius)

    def take(self, rows: Sequence[Candidate], are_seeds: bool) -> bool:
        """Refine rows, which come by rising bound. False once the rest are out of reach."""
        start = 0
        while start < len(rows) and self._k:
            wanted = max(self._caller.wave() if self._caller else WAVE, self._k - len(self._heap))
            wave = rows[start : start + int(min(wanted, len(rows)))]
            self._refine(
                [row for row in wave if row.bound <= self._reach and not self._loses(row)], are_seeds
            )
            if wave[-1].bound > self._reach:
                return False
            limits.require_matches(len(self._heap))
            start += len(wave)
        return bool(self._k)

    def matches(self) -> list[Match]:
        return [Match(key, -negated) for negated, _, key in sorted(self._heap, reverse=True)]

    def _loses(self, row: Candidate) -> bool:
        """Whole distances have no rounding, so a row whose bound is the k-th distance can at best tie."""
        return (
            len(self._heap) == self._k
            and self._unit is not None
            and self._caller is not None
            and self._caller.whole
            and (row.bound * self._unit, row.rank) > (self.radius, -self._heap[0][1])
        )

    def _refine(self, rows: list[Candidate], are_seeds: bool) -> None:
        new = []
        for row in rows:
            seen = self._known.get(repr(row.key)) if self._known else None
            if seen and seen[0] == fingerprint(row.value):
                self._offer(row, seen[1])
            else:
                new.append(row)
        distances = self._metric.distances(self._request.query, [row.value for row in new], self.radius)
        self.refined += len(new)
        for row, distance in zip(new, distances.tolist(), strict=True):
            if are_seeds and self._caller:
                self._known[repr(row.key)] = fingerprint(row.value), distance
            self._offer(row, distance)

    def _offer(self, row: Candidate, distance: float) -> None:
        self.last, after = row.value, self._request.after
        self.defined += not math.isnan(distance)
        if distance <= self.radius and (after is None or (distance, row.later) > (after.distance, False)):
            add = heapq.heappush if len(self._heap) < self._k else heapq.heappushpop
            add(self._heap, (-distance, -row.rank, row.key))
            if len(self._heap) == self._k and -self._heap[0][0] < self.radius:
                self._narrow(-self._heap[0][0])

    def _narrow(self, radius: float) -> None:
        self.radius = radius
        self._reach = float(self._probe.reach(radius)[0]) if self._probe else math.inf
