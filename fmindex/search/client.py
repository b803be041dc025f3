"""Searching under a distance that only Python computes: the server filters, and Python refines."""

import math
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.mapping.base import Images, Probes
from fmindex.mapping.pivots import PivotDistances
from fmindex.metrics.custom import CustomMetric
from fmindex.search.best import Best, Known
from fmindex.search.fitted import present_fit
from fmindex.search.server import Match, Search
from fmindex.store.indexing import fits
from fmindex.store.searching.calls import Report
from fmindex.store.searching.selects import Request
from fmindex.store.session import off_the_loop
from fmindex.store.values import like_column

CHEAP_SEEDS = 48  # where a distance costs less than fetching its row


class Mapped(NamedTuple):
    """What is known of a query."""

    fit: str | None = None
    probe: Probes | None = None
    centre: Probes | None = None  # where to look for seeds
    unit: float | None = None


class ClientSearch(Search):
    """The answer rests on one statement, and so on one snapshot. Those before it only prepare its probe."""

    _stored: fits.StoredFit | None = None

    def run(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        request = request._replace(query=like_column(self.definition, request.query))
        mapped, known = Mapped(), Known()
        if not (request.exact and self._metric.geometry == "none"):
            self._stored = stored = present_fit(connection, self._calls, self._metric, self._stored)
            mapped = off_the_loop(connection, partial(self._map, stored, request)) if stored else mapped
        if request.k is None:
            return self._answer(connection, request, mapped, known)
        radius, seeds = self._seed_radius(connection, request, mapped, known, request.k)
        matches, report = self._answer(connection, request._replace(radius=radius), mapped, known)
        if len(matches) < request.k and radius < math.inf:  # seeds changed between the statements
            matches, report = self._answer(connection, request._replace(radius=math.inf), mapped, known)
        return matches, report | seeds

    def _map(self, stored: fits.StoredFit, request: Request) -> Mapped:
        has_image, image = self._metric.map(stored.fit, [request.query])
        if isinstance(self._metric, CustomMetric) and not has_image[0]:
            return Mapped()
        probe, mapping = self._metric.probes(stored.fit, [request.query], image), stored.fit.mapping
        if not has_image[0]:
            image = Images(*((low + high) / 2 for low, high in zip(probe.low, probe.high, strict=True)))
        unit = mapping.unit if isinstance(mapping, PivotDistances) else None
        return Mapped(stored.id, probe, probe._replace(low=image, high=image), unit)

    def _seed_radius(
        self, connection: Connection, request: Request, mapped: Mapped, known: Known, k: int
    ) -> tuple[float, Report]:
        """Any k rows that count bound the k-th distance. Where seeds prove not to count, take more."""
        wanted = k if self._metric.geometry else 2 * k + CHEAP_SEEDS
        while mapped.probe and k:
            best, report = self._refine(connection, request, mapped, known, wanted)
            if best.radius < math.inf:
                return best.radius, {"seeds": report["seeds"]}
            if report.get("seeds", 0) < wanted:
                break
            wanted *= 4
        return math.inf if k else 0, {}

    def _answer(
        self, connection: Connection, request: Request, mapped: Mapped, known: Known
    ) -> tuple[list[Match], Report]:
        best, report = self._refine(connection, request, mapped, known, None)
        if best.refined and not best.defined and not mapped.probe and isinstance(self._metric, CustomMetric):
            why = self._metric.why_undefined(request.query, best.last)
            raise InputError(
                f"The query has no distance to any row ({why}): pass a value like those in the column."
            )
        return best.matches(), report | {"refined": best.refined}

    def _refine(
        self, connection: Connection, request: Request, mapped: Mapped, known: Known, wanted: int | None
    ) -> tuple[Best, Report]:
        best = Best(self._metric, request, mapped.probe, mapped.unit, known)
        probe = mapped.probe if wanted is None else mapped.centre
        with self._calls.candidates(connection, request, mapped.fit, probe, wanted) as (report, batches):
            for batch in batches:
                if not off_the_loop(connection, partial(best.take, batch, wanted is not None)):
                    break
        return best, report
