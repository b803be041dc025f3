"""Searching under a user's function: the server filters, and the rows come here to be refined."""

import heapq
import math
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.mapping.base import PivotMapping, Probe
from fmindex.mapping.near import near_pairs
from fmindex.metrics.base import Fit
from fmindex.metrics.user import UserMetric
from fmindex.search.server import Match, Pair, Search
from fmindex.store import fits
from fmindex.store.calls import Candidate, Report
from fmindex.store.selects import Request
from fmindex.store.session import off_the_loop
from fmindex.store.values import for_function


class Best:
    """The best matches so far. Once there are k, the k-th distance narrows the radius."""

    def __init__(self, metric: UserMetric, request: Request, probe: Probe | None) -> None:
        self.refined = 0
        self.defined = 0
        self.last: Any = None
        self._metric = metric
        self._request = request
        self._probe = probe
        self._k = math.inf if request.k is None else request.k
        self._heap: list[tuple[float, int, Any]] = []  # the worst match is on top
        self._narrow(math.inf if request.radius is None else request.radius)

    def take(self, rows: Sequence[Candidate]) -> bool:
        """Refine rows, which come by rising bound. False once the rest are out of reach."""
        after = self._request.after
        for row in rows:
            if row.bound > self._reach or not self._k:
                return False
            distance, self.last = self._metric.distance(self._request.query, row.value), row.value
            self.refined += 1
            self.defined += not math.isnan(distance)
            if distance <= self.radius and (after is None or (distance, row.later) > (after.distance, False)):
                add = heapq.heappush if len(self._heap) < self._k else heapq.heappushpop
                add(self._heap, (-distance, -row.rank, row.key))
                if len(self._heap) == self._k and -self._heap[0][0] < self.radius:
                    self._narrow(-self._heap[0][0])
        return True

    def matches(self) -> list[Match]:
        return [Match(key, -negated) for negated, _, key in sorted(self._heap, reverse=True)]

    def _narrow(self, radius: float) -> None:
        self.radius = radius
        self._reach = self._probe.reach(radius) if self._probe else math.inf


class FunctionSearch(Search):
    """The answer rests on one statement, and so on one snapshot. Those before it only prepare its probe."""

    _metric: UserMetric
    _stored: fits.StoredFit | None = None

    def run(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        request = request._replace(query=for_function(self.definition, request.query))
        stored = self._fit(connection)
        fit = stored.id if stored else None
        probe = off_the_loop(connection, lambda: self._probe(stored.fit, request.query)) if stored else None
        if request.k is None:
            return self._answer(connection, request, fit, probe)
        radius, seeds = self._seed_radius(connection, request, fit, probe, request.k)
        matches, report = self._answer(connection, request._replace(radius=radius), fit, probe)
        if len(matches) < request.k and radius < math.inf:  # seeds changed between the statements
            matches, report = self._answer(connection, request._replace(radius=math.inf), fit, probe)
        return matches, report | seeds

    def pairs(self, connection: Connection, radius: float, expected: str | None = None) -> Iterator[Pair]:
        """One statement reads all rows, so that they are of one snapshot. They are then mapped here."""
        stored = self._fit(connection)
        everything = Request(None, math.inf, None, expected=expected)
        with self._calls.candidates(connection, everything, None, None) as (_, batches):
            rows = sorted((row for batch in batches for row in batch), key=lambda row: row.rank)

        def refined() -> list[tuple[float, int, int]]:
            probes = [self._probe(stored.fit, row.value) if stored else None for row in rows]
            near = near_pairs(probes, radius, stored.fit.mapping.norm if stored else "l2")
            return sorted(
                (distance, a, b)
                for a, b in near
                if rows[a].key != rows[b].key
                and (distance := self._metric.distance(rows[a].value, rows[b].value)) <= radius
            )

        return (
            Pair(rows[a].key, rows[b].key, distance) for distance, a, b in off_the_loop(connection, refined)
        )

    def _fit(self, connection: Connection) -> fits.StoredFit | None:
        fit_id = self._calls.fit_id(connection)
        if fit_id is None:
            return None
        stored = self._stored
        if stored is None or stored.id != fit_id:
            stored = fits.load(connection, self.definition)
            if stored and not off_the_loop(connection, partial(self._metric.still_gives, stored.fit)):
                warnings.warn(
                    f'{self._metric.name} has changed since "{self.definition.name}" was fitted, '
                    "so searches scan: run reindex.",
                    stacklevel=5,
                )
                return None
            self._stored = stored
        return stored

    def _probe(self, fit: Fit, query: Any) -> Probe | None:
        assert isinstance(fit.mapping, PivotMapping)
        return fit.mapping.probe(self._metric.distances(query, fit.pivots))

    def _seed_radius(
        self, connection: Connection, request: Request, fit: str | None, probe: Probe | None, k: int
    ) -> tuple[float, Report]:
        """Any k rows that count bound the k-th distance. Where seeds prove not to count, take more."""
        wanted = k
        while probe and k:
            best, report = self._refine(connection, request, fit, probe, wanted)
            if best.radius < math.inf:
                return best.radius, {"seeds": best.refined}
            if report.get("seeds", 0) < wanted:
                break
            wanted *= 4
        return math.inf if k else 0, {}

    def _answer(
        self, connection: Connection, request: Request, fit: str | None, probe: Probe | None
    ) -> tuple[list[Match], Report]:
        best, report = self._refine(connection, request, fit, probe, None)
        if best.refined and not best.defined and probe is None:
            why = self._metric.why_undefined(request.query, best.last)
            raise InputError(
                f"The query has no distance to any row ({why}): pass a value like those in the column."
            )
        return best.matches(), report | {"refined": best.refined}

    def _refine(
        self,
        connection: Connection,
        request: Request,
        fit: str | None,
        probe: Probe | None,
        wanted: int | None,
    ) -> tuple[Best, Report]:
        best = Best(self._metric, request, probe)
        with self._calls.candidates(connection, request, fit, probe, wanted) as (report, batches):
            for batch in batches:
                if not off_the_loop(connection, partial(best.take, batch)):
                    break
        return best, report
