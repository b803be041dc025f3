"""What the user's own distances share, in Python or in SQL: all that is known of them is their geometry."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Images, Mask, PivotMapping
from fmindex.mapping.euclidean import FastMapCoordinates, PlainFastMap
from fmindex.mapping.pivots import ROUNDING, PivotDistances
from fmindex.metrics.base import Fit, Fitting, Geometry, Metric, Sample, fingerprint
from fmindex.metrics.fitter import MAPPINGS, Fitter


class CustomMetric(Metric):
    mapping: type[FastMapCoordinates | PivotDistances | PlainFastMap]
    geometry: Geometry
    sample_size = 1024
    is_custom = True

    def __init__(self, name: str, geometry: Geometry) -> None:
        check_geometry(geometry)
        self.name = name
        self.geometry = geometry
        self.mapping = MAPPINGS[geometry]
        self.methods = ("auto",) if geometry == "metric" else ("auto", "fastmap")

    @abstractmethod
    def why_undefined(self, a: Any, b: Any) -> str: ...

    def query(self, value: Any) -> Any:
        if value is None:
            raise InputError("The query is None: pass a value like those in the column.")
        return value

    def fit(self, sample: Sample, method: str) -> Fitting | None:
        return Fitter(self, sample).fit(self.geometry) if sample.values else None

    def map(self, fit: Fit, values: Sequence[Any]) -> tuple[Mask, Images]:
        pivots = self.pack(fit.pivots)
        to_pivots, new = np.empty((len(values), len(pivots))), np.ones(len(values), bool)
        for row, value in enumerate(values):
            if fit.known and (known := fit.known.get(fingerprint(value))) is not None:
                to_pivots[row], new[row] = known, False
        rows = self.pack(values)[new]
        to_pivots[new] = self.paired(rows.repeat(len(pivots)), np.tile(pivots, len(rows))).reshape(
            -1, len(pivots)
        )
        usable = np.asarray(np.isfinite(to_pivots).all(axis=1))
        images = fit.mapping.map(to_pivots[usable])
        return usable, Images(images.head, images.best)  # a search refines in the order of the full images

    def may_match(self, values: Sequence[Any]) -> Mask:
        """A function may fail between a row and a pivot, and yet not between that row and a query."""
        return np.ones(len(values), bool)

    def still_gives(self, fit: Fit) -> bool:
        """Whether distances among the pivots are as they were. If not, the function has changed."""
        assert isinstance(fit.mapping, PivotMapping)
        pivots, these = self.pack(fit.pivots), np.arange(len(fit.pivots))
        following = np.roll(these, -1)
        now, then = self.paired(pivots, pivots[following]), fit.mapping.between[these, following]
        return np.allclose(now, then, rtol=ROUNDING / 4, atol=ROUNDING / 4 * fit.mapping.scale)


def check_geometry(geometry: str) -> None:
    if geometry not in get_args(Geometry):
        raise InputError(f'Unknown geometry {geometry!r}: choose "euclidean", "metric" or "none".')
