"""Testing the geometry that a user's distance claims, and fitting its mapping."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from fmindex.errors import GeometryError, InputError
from fmindex.mapping import claims
from fmindex.mapping.base import Floats, Integers, PivotMapping
from fmindex.mapping.euclidean import MOST_PIVOTS, FastMapCoordinates, PlainFastMap
from fmindex.mapping.pivots import PivotDistances
from fmindex.metrics.base import Fitting, Geometry, Sample, fingerprint

if TYPE_CHECKING:
    from fmindex.metrics.custom import CustomMetric

TESTED_ROWS = 48
MOST_CANDIDATES = 256
MAPPINGS: dict[Geometry, type[FastMapCoordinates | PivotDistances | PlainFastMap]] = {
    "euclidean": FastMapCoordinates,
    "metric": PivotDistances,
    "none": PlainFastMap,
}


class Fitter:
    """Tests a geometry on a sample, and fits its mapping. No distance is computed twice."""

    def __init__(self, metric: CustomMetric, sample: Sample) -> None:
        self._metric = metric
        self._sample = sample
        self._rows = metric.pack(sample.values)
        self._all = np.arange(len(self._rows))
        self._distances = np.full((len(self._rows),) * 2, np.nan)
        self._known = np.zeros(self._distances.shape, bool)
        self._symmetric = False
        self._expected = min(len(self._rows) ** 2, TESTED_ROWS**2 + 2 * MOST_PIVOTS * len(self._rows))

    def fit(self, geometry: Geometry) -> Fitting:
        self._symmetric = False
        tested, matrix = self._defined_together(TESTED_ROWS)
        if not len(tested):
            first = self._sample.values[0]
            raise InputError(
                f"No distance is defined between the sampled rows: for {self._sample.label(0)}, "
                f"{self._metric.why_undefined(first, first)}. Mend the function, or pick another column."
            )
        if geometry != "none":
            self._refuse(geometry, claims.against_metric(matrix), tested)
            self._symmetric = True
        if geometry == "euclidean":
            self._refuse(geometry, claims.against_euclidean(matrix), tested)

        mapping, pivots = self._choose_pivots(geometry, tested[np.median(matrix, axis=1).argmin()])
        to_pivots = self._between(self._all[:, None], pivots)
        rows = np.flatnonzero(np.isfinite(to_pivots).all(axis=1))
        if geometry != "none":
            places = np.searchsorted(rows, pivots).tolist()
            lost = claims.against_mapping(
                mapping, to_pivots[rows], places, lambda a, b: self._between(rows[a], rows[b])
            )
            self._refuse(geometry, lost, rows)
        known = dict(zip(map(fingerprint, self._sample.values), to_pivots, strict=True))
        return Fitting(mapping.kind, mapping, pivots.tolist(), known)

    def _choose_pivots(self, geometry: Geometry, centre: int) -> tuple[PivotMapping, Integers]:
        kind = MAPPINGS[geometry]
        if issubclass(kind, PivotDistances):  # the candidates cost about four calls for each row of the table
            rows, matrix = self._defined_together(
                int(np.clip(np.sqrt(8 * self._sample.rows), TESTED_ROWS, MOST_CANDIDATES))
            )
            distances, chosen = kind.fit(matrix, self._sample.rows)
            return distances, rows[chosen]
        rows = np.flatnonzero(np.isfinite(self._between(self._all, centre)))

        def distances_from(place: int) -> Floats:
            return np.nan_to_num(self._between(rows, rows[place]))

        while True:  # until no pivot has gaps, which count as zero meanwhile
            mapping, chosen = kind.fit(distances_from, int(np.searchsorted(rows, centre)))
            gaps = np.isnan(self._between(rows[:, None], rows[chosen])).any(axis=0)
            if not gaps.any():
                return mapping, rows[chosen]
            rows = np.delete(rows, np.array(chosen)[gaps])

    def _defined_together(self, count: int) -> tuple[Integers, Floats]:
        """First rows among which every distance is defined: leave out the one with most gaps, and again."""
        rows = self._all[:count]
        matrix = self._between(rows[:, None], rows)
        while (gaps := np.isnan(matrix[np.ix_(rows, rows)])).any():
            rows = np.delete(rows, (gaps.sum(axis=0) + gaps.sum(axis=1)).argmax())
        return rows, matrix[np.ix_(rows, rows)]

    def _between(self, left: Any, right: Any) -> Floats:
        """For row numbers that broadcast."""
        a, b = np.broadcast_arrays(left, right)
        if self._symmetric:
            a, b = np.minimum(a, b), np.maximum(a, b)
        missing = np.unique(np.ravel_multi_index((a, b), self._known.shape)[~self._known[a, b]])
        while len(missing):
            step, missing = np.split(missing, [self._metric.at_once(1)])
            cells = np.unravel_index(step, self._known.shape)
            self._distances[cells] = self._metric.paired(self._rows[cells[0]], self._rows[cells[1]])
            self._known[cells] = True
            done = int(np.count_nonzero(self._known))
            self._sample.progress(done, max(self._expected, done + len(missing) + 1))
        return np.asarray(self._distances[a, b])

    def _refuse(self, geometry: Geometry, found: Iterator[claims.Counterexample], rows: Integers) -> None:
        for objects, story in found:
            own = [int(rows[i]) for i in objects]
            raise BrokenClaim(self._metric.name, geometry, own, story.format(*map(self._sample.label, own)))


class BrokenClaim(GeometryError):
    def __init__(self, name: str, geometry: Geometry, rows: list[int], story: str) -> None:
        super().__init__(name, geometry, rows, story)
        self.name, self.geometry, self.rows, self.story = name, geometry, rows, story

    def __str__(self) -> str:
        weaker = '"metric" or "none"' if self.geometry == "euclidean" else '"none"'
        return (
            f'{self.name} does not have the geometry "{self.geometry}": {self.story}. '
            f"Mend the function, or drop the index and declare {weaker}."
        )
