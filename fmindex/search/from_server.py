"""Candidates from the server, for a distance that only Python computes."""

import math
from collections.abc import Generator, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.mapping.base import Images, Probes
from fmindex.mapping.pivots import PivotDistances
from fmindex.metrics.base import Metric
from fmindex.metrics.custom import CustomMetric
from fmindex.search.fitted import present_fit
from fmindex.search.loop import LiveRows, Search
from fmindex.search.refining import Bounds, Refiner
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing.fits import StoredFit
from fmindex.store.searching.selects import Request
from fmindex.store.searching.statements import Statements
from fmindex.store.session import off_the_loop
from fmindex.store.values import like_column

CHEAP_SEEDS = 48  # taken as well where a distance costs less than fetching its row


class MappedQuery(NamedTuple):
    fit: str
    bounds: Bounds
    centre: Probes  # where to look for seeds


class ServerSource:
    seeds_are_the_nearest = False

    def __init__(self, definition: Definition, metric: Metric, statements: Statements) -> None:
        self._definition = definition
        self._metric = metric
        self._statements = statements
        self._stored: StoredFit | None = None

    def start(self, connection: Connection, request: Request) -> Search:
        """Map the query. If it gets no probe, the server sends all rows."""
        request = request._replace(query=like_column(self._definition, request.query))
        mapped = None
        if self._metric.has_exact_filter or not request.exact:
            self._stored = stored = present_fit(connection, self._definition, self._metric, self._stored)
            if stored:
                mapped = off_the_loop(connection, partial(self._map, stored, request))
        if request.k is None or request.k == 0:
            return Search(request, self._metric, None, request.radius or 0, mapped)
        seeds = request.k if self._metric.is_custom else 2 * request.k + CHEAP_SEEDS
        return Search(request, self._metric, seeds if mapped else None, math.inf, mapped)

    def candidates(self, connection: Connection, searches: Sequence[Search]) -> Generator[LiveRows]:
        for search in searches:
            fit, bounds, probe = None, None, None
            if search.probe:
                fit, bounds, centre = search.probe
                probe = centre if search.seeds else bounds.probe
            asking = self._statements.candidates(
                connection, search.request, fit, probe, search.radius, search.seeds
            )
            with asking as (report, batches):
                has_more_seeds = search.seeds is not None and report.get("seeds", 0) >= search.seeds
                yield LiveRows(batches, report, partial(self._leave_out_none, search), has_more_seeds, bounds)

    def _leave_out_none(self, search: Search, refiner: Refiner) -> bool:
        if search.seeds:
            return False
        metric, has_no_distance = self._metric, refiner.refined and not refiner.defined
        if has_no_distance and not search.probe and isinstance(metric, CustomMetric):
            why = metric.why_undefined(search.request.query, refiner.last_value)
            raise InputError(
                f"The query has no distance to any row ({why}): pass a value like those in the column."
            )
        return search.request.k is None or refiner.has_k or search.radius == math.inf

    def _map(self, stored: StoredFit, request: Request) -> MappedQuery | None:
        has_image, image = self._metric.map(stored.fit, [request.query])
        if self._metric.is_custom and not has_image[0]:
            return None
        probe, mapping = self._metric.probes(stored.fit, [request.query], image), stored.fit.mapping
        if not has_image[0]:
            image = Images(*((low + high) / 2 for low, high in zip(probe.low, probe.high, strict=True)))
        unit = mapping.unit if isinstance(mapping, PivotDistances) else None
        return MappedQuery(stored.id, Bounds(probe, unit), probe._replace(low=image, high=image))
