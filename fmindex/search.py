"""Searching: map the query, filter by range, refine with the true distance."""

import heapq
import math
import warnings
from typing import Any, NamedTuple

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.mapping.base import PivotMapping, Probe
from fmindex.metrics.base import Metric
from fmindex.metrics.user import UserMetric
from fmindex.store import fits
from fmindex.store.calls import Calls, Report
from fmindex.store.definition import Definition
from fmindex.store.values import for_function

STAGES = ("seeds", "leaves", "heads", "images", "pending", "refined")


class Match(NamedTuple):
    """`key` is a tuple where the table's key has several columns."""

    key: Any
    distance: float


class Explanation(NamedTuple):
    matches: list[Match]
    sql: str
    stages: dict[str, int]  # how many rows each stage left; for "leaves", how many leaves
    scanned_because: str | None


class Search:
    """For a metric that the server computes: its SQL function does it all."""

    def __init__(self, definition: Definition, metric: Metric) -> None:
        self.calls = Calls(definition)
        self._metric = metric

    def run(
        self,
        connection: Connection,
        query: Any,
        radius: float | None,
        k: int | None,
        explaining: bool = False,
    ) -> tuple[list[Match], Report]:
        checked = self._metric.query(query, self.calls.definition.source.value.type.is_single)
        rows, report = self.calls.search(connection, checked, radius, k, explaining)
        return [Match(*row) for row in rows], report

    def explain(self, connection: Connection, query: Any, radius: float | None, k: int | None) -> Explanation:
        matches, report = self.run(connection, query, radius, k, explaining=True)
        stages = {stage: report[stage] for stage in STAGES if stage in report} | {"matches": len(matches)}
        return Explanation(matches, self.calls.explained(report, k is not None), stages, report["reason"])


class FunctionSearch(Search):
    """For a user's function: the server filters, and the rows come here to be refined.

    The answer rests on one statement, and so on one snapshot. Those before it only prepare its probe.
    """

    _metric: UserMetric
    _stored: fits.StoredFit | None = None

    def run(
        self,
        connection: Connection,
        query: Any,
        radius: float | None,
        k: int | None,
        explaining: bool = False,
    ) -> tuple[list[Match], Report]:
        query = for_function(self.calls.definition, self._metric.query(query, single=False))
        fit, probe = self._probe(connection, query)
        if k is None:
            assert radius is not None
            return self._refine(connection, query, fit, probe, radius, math.inf)
        radius, seeds = self._seed_radius(connection, query, fit, probe, k)
        matches, report = self._refine(connection, query, fit, probe, radius, k)
        if len(matches) < k and radius < math.inf:  # seeds changed between the statements
            matches, report = self._refine(connection, query, fit, probe, math.inf, k)
        return matches, report | seeds

    def _probe(self, connection: Connection, query: Any) -> tuple[str | None, Probe | None]:
        fit_id = self.calls.fit_id(connection)
        if fit_id is None:
            return None, None
        stored = self._stored
        if stored is None or stored.id != fit_id:
            stored = fits.load(connection, self.calls.definition)
            if stored is None:
                return None, None
            if not self._metric.still_gives(stored.fit):
                warnings.warn(
                    f'{self._metric.name} has changed since "{self.calls.definition.name}" was fitted, '
                    "so searches scan: run reindex.",
                    stacklevel=5,
                )
                return None, None
            self._stored = stored
        assert isinstance(stored.fit.mapping, PivotMapping)
        return stored.id, stored.fit.mapping.probe(self._metric.distances(query, stored.fit.pivots))

    def _seed_radius(
        self, connection: Connection, query: Any, fit: str | None, probe: Probe | None, k: int
    ) -> tuple[float, Report]:
        """Any k live rows bound the k-th distance. Where seeds prove to be gone, take more."""
        wanted = k
        while probe and k:
            with self.calls.candidates(connection, fit, probe, 0, wanted) as (report, rows):
                distances = self._metric.distances(query, [row.value for row in rows])
            defined = sorted(distance for distance in distances.tolist() if not math.isnan(distance))
            if len(defined) >= k:
                return defined[k - 1], {"seeds": len(distances)}
            if report.get("seeds", 0) < wanted:
                break
            wanted *= 4
        return math.inf if k else 0, {}

    def _refine(
        self,
        connection: Connection,
        query: Any,
        fit: str | None,
        probe: Probe | None,
        radius: float,
        k: float,
    ) -> tuple[list[Match], Report]:
        """Take the rows by rising bound. Once there are k, the k-th distance narrows the radius."""
        best: list[tuple[float, int, Any]] = []  # a heap with the worst match on top
        refined, defined, last = 0, 0, None
        with self.calls.candidates(connection, fit, probe, radius, None) as (report, rows):
            reach = probe.reach(radius) if probe else math.inf
            for row in rows:
                if row.bound > reach or not k:
                    break
                distance, last = self._metric.distance(query, row.value), row.value
                refined += 1
                defined += not math.isnan(distance)
                if distance <= radius:
                    (heapq.heappush if len(best) < k else heapq.heappushpop)(
                        best, (-distance, -row.rank, row.key)
                    )
                    if len(best) == k and -best[0][0] < radius:
                        radius = -best[0][0]
                        reach = probe.reach(radius) if probe else math.inf
        if refined and not defined and probe is None:
            raise InputError(
                f"The query has no distance to any row ({self._metric.why_undefined(query, last)}): "
                "pass a value like those in the column."
            )
        matches = [Match(key, -negated) for negated, _, key in sorted(best, reverse=True)]
        return matches, report | {"refined": refined}


def for_index(definition: Definition, metric: Metric) -> Search:
    return (FunctionSearch if definition.geometry else Search)(definition, metric)
