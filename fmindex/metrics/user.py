"""The user's own distance function."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, get_args

import numpy as np

from fmindex.errors import GeometryError, InputError
from fmindex.mapping import claims
from fmindex.mapping.base import Floats, Images, Mask, PivotMapping
from fmindex.mapping.euclidean import FastMapCoordinates
from fmindex.mapping.pivots import ROUNDING, PivotDistances
from fmindex.metrics.base import Fit, Fitting, Geometry, Metric

Distance = Callable[[Any, Any], float]

# What a function raises on a value that it cannot take. Other errors, such as OSError, may say nothing
# about the row, and so stop a search.
BAD_VALUE = (ArithmeticError, LookupError, TypeError, ValueError)
TESTED_ROWS = 48
MAPPINGS: dict[Geometry, type[FastMapCoordinates | PivotDistances]] = {
    "euclidean": FastMapCoordinates,
    "metric": PivotDistances,
}


class UserMetric(Metric):
    """A Python function with a stated geometry. It can still be called as before."""

    mapping: type[FastMapCoordinates | PivotDistances] | None
    reads = "any"
    sample_size = 1024
    scan_share = 1.0

    def __init__(
        self, function: Distance, geometry: Geometry, undefined: tuple[type[Exception], ...] = BAD_VALUE
    ) -> None:
        self.function = function
        self._undefined = undefined
        self.name = getattr(function, "__name__", type(function).__name__)
        self.geometry = geometry
        self.mapping = MAPPINGS.get(geometry)
        self.methods = ("auto",) if geometry == "metric" else ("auto", "fastmap")
        self.__doc__ = function.__doc__

    def __call__(self, a: Any, b: Any) -> float:
        return self.function(a, b)

    def distance(self, a: Any, b: Any) -> float:
        """The distance, or NaN where it is undefined."""
        try:
            result = float(self.function(a, b))
        except self._undefined:
            return math.nan
        return result if math.isfinite(result) else math.nan

    def distances(self, value: Any, others: Any) -> Floats:
        return np.array([self.distance(value, other) for other in others], float)

    def why_undefined(self, a: Any, b: Any) -> str:
        try:
            return f"{self.name} returned {self.function(a, b)!r}"
        except self._undefined as error:
            return f"{self.name} raised {error!r}"

    def tolerant(self) -> "UserMetric":
        """No match is lost by it, since every search refines the rows that upkeep could not map."""
        assert self.geometry is not None
        return UserMetric(self.function, self.geometry, (Exception,))

    def reach(self, fit: Fit, distances: Floats) -> Floats:
        assert isinstance(fit.mapping, PivotMapping)
        return distances / fit.mapping.scale

    def query(self, value: Any) -> Any:
        if value is None:
            raise InputError("The query is None: pass a value like those in the column.")
        return value

    def fit(self, sample: Sequence[Any], method: str, label: Callable[[int], str]) -> Fitting | None:
        if self.mapping is None or not sample:
            return None
        tested = sample[:TESTED_ROWS]
        matrix = np.array([self.distances(value, tested) for value in tested])
        defined = _defined_together(matrix)
        if not defined:
            raise InputError(
                f"No distance is defined between the sampled rows: for row {label(0)}, "
                f"{self.why_undefined(sample[0], sample[0])}. Mend the function, or pick another column."
            )
        matrix = matrix[np.ix_(defined, defined)]
        self._refuse(claims.against_metric(matrix), lambda i: label(defined[i]))
        if self.geometry == "euclidean":
            self._refuse(claims.against_euclidean(matrix), lambda i: label(defined[i]))

        distances_from = cache(lambda i: self.distances(sample[i], sample))
        centre = defined[np.median(matrix, axis=1).argmin()]
        rows, mapping, pivots = self._fit_where_defined(distances_from, centre)
        to_pivots = np.array([distances_from(rows[pivot])[rows] for pivot in pivots]).T
        lost = claims.against_mapping(
            mapping, to_pivots, pivots, lambda a, b: self.distance(sample[rows[a]], sample[rows[b]])
        )
        self._refuse(lost, lambda i: label(rows[i]))
        mapped = np.isin(np.arange(len(sample)), rows), mapping.map(to_pivots)
        return Fitting(mapping.kind, mapping, [rows[pivot] for pivot in pivots], mapped)

    def map(self, fit: Fit, values: Sequence[Any]) -> tuple[Mask, Images]:
        to_pivots = np.array([self.distances(value, fit.pivots) for value in values])
        to_pivots = to_pivots.reshape(len(values), len(fit.pivots))
        usable = np.asarray(np.isfinite(to_pivots).all(axis=1))
        images = fit.mapping.map(to_pivots[usable])
        return usable, Images(images.head, images.best)  # a search refines in the order of the full images

    def still_gives(self, fit: Fit) -> bool:
        """Whether distances among the pivots are as they were. If not, the function has changed."""
        assert isinstance(fit.mapping, PivotMapping)
        following = [*range(1, len(fit.pivots)), 0]
        now = [self.distance(fit.pivots[a], fit.pivots[b]) for a, b in enumerate(following)]
        then = fit.mapping.between[np.arange(len(fit.pivots)), following]
        return np.allclose(now, then, rtol=ROUNDING / 4, atol=ROUNDING / 4 * fit.mapping.scale)

    def _fit_where_defined(
        self, distances_from: Callable[[int], Floats], centre: int
    ) -> tuple[list[int], PivotMapping, list[int]]:
        """Fit on the rows that have a distance to the centre. A pivot's own gaps count as zero."""
        assert self.mapping is not None
        rows = np.flatnonzero(np.isfinite(distances_from(centre))).tolist()
        while True:
            mapping, pivots = self.mapping.fit(
                lambda i, rows=rows: np.nan_to_num(distances_from(rows[i])[rows]),  # type: ignore[misc]
                rows.index(centre),
            )
            gaps = [rows[i] for i in pivots if np.isnan(distances_from(rows[i])[rows]).any()]
            if not gaps:
                return rows, mapping, pivots
            rows = [row for row in rows if row not in gaps]

    def _refuse(self, found: Iterator[claims.Counterexample], label: Callable[[int], str]) -> None:
        for objects, story in found:
            weaker = '"metric" or "none"' if self.geometry == "euclidean" else '"none"'
            raise GeometryError(
                f'{self.name} does not have the geometry "{self.geometry}": '
                f"{story.format(*(f'row {label(int(i))}' for i in objects))}. "
                f"Mend the function, or drop the index and declare {weaker}."
            )


def metric(*, geometry: Geometry) -> Callable[[Distance], UserMetric]:
    """Declare a distance function, and what may be assumed of it.

    "euclidean": the distances are those between points of some Euclidean space.
    "metric": they are symmetric and obey the triangle inequality.
    "none": neither is known, so every search is a scan.
    """
    check_geometry(geometry)
    return lambda function: UserMetric(function, geometry)


def check_geometry(geometry: str) -> None:
    if geometry not in get_args(Geometry):
        raise InputError(f'Unknown geometry {geometry!r}: choose "euclidean", "metric" or "none".')


def _defined_together(matrix: Floats) -> list[int]:
    """Rows among which every distance is defined: leave out the one with most gaps, and again."""
    kept = list(range(len(matrix)))
    while kept and (gaps := np.isnan(matrix[np.ix_(kept, kept)])).any():
        del kept[(gaps.sum(axis=0) + gaps.sum(axis=1)).argmax()]
    return kept
