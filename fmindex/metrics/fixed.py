"""What the metrics share whose values must all have one length."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from fmindex import limits
from fmindex.mapping.base import Floats, Images, Mask
from fmindex.mapping.projection import Projection
from fmindex.mapping.sums import Sums
from fmindex.metrics.base import Fit, Fitting, Metric, Rows, Sample

NUMBERS_AT_ONCE = 1 << 20


class FixedLength(Metric):
    """A value with another length than most has no distance."""

    @abstractmethod
    def fit_points(self, points: Rows, method: str, sample: Sample) -> Fitting: ...

    @abstractmethod
    def points(self, rows: Rows, length: int) -> Rows:
        """What the mapping takes."""

    def usable(self, rows: Rows) -> Mask:
        return np.ones(len(rows), bool)

    def length(self, value: Any) -> int:
        return len(value)

    def length_for(self, fit: Fit) -> int:
        return _width(fit)

    def commonest_length(self, values: Sequence[Any]) -> int | None:
        lengths = Counter(filter(None, map(self.length, values)))
        return lengths.most_common(1)[0][0] if lengths else None

    def fit(self, sample: Sample, method: str) -> Fitting | None:
        length = self.commonest_length(sample.values) or -1
        limits.require_length(length, "The column holds values of", "numbers or bits")
        usable, rows = self.usable_of(sample.values, length)
        if not usable.any():
            return None
        fitting = self.fit_points(self.points(rows, length), method, sample)
        return fitting._replace(pivots=np.flatnonzero(usable)[fitting.pivots].tolist())

    def map(self, fit: Fit, values: Sequence[Any]) -> tuple[Mask, Images]:
        length = self.length_for(fit)
        usable, rows = self.usable_of(values, length)
        step = rows_at_once(length)
        parts = (self.points(rows[start : start + step], length) for start in range(0, len(rows), step))
        return usable, Images.joined(
            [fit.mapping.map(it) for it in chain([np.empty((0, _width(fit)))], parts)]
        )

    def scan(self, query: Any, values: Sequence[Any], most: float = math.inf) -> Floats:
        distances = np.full(len(values), np.nan)
        usable, rows = self.usable_of(values, self.length(query))
        if usable.any():
            distances[usable] = self.paired(self.pack([query]), rows, most)
        return distances

    def suits(self, fit: Fit, sample: Sequence[Any]) -> bool:
        return self.commonest_length(sample) in (None, self.length_for(fit))

    def usable_of(self, values: Sequence[Any], length: int) -> tuple[Mask, Rows]:
        usable = np.array([self.length(value) == length for value in values], bool)
        if not usable.any():
            return usable, np.empty(0)
        rows = self.pack(list(compress(values, usable)))
        usable[usable] = defined = self.usable(rows)
        return usable, rows if defined.all() else rows[defined]


def rows_at_once(length: int) -> int:
    return NUMBERS_AT_ONCE // length + 1


def _width(fit: Fit) -> int:
    assert isinstance(fit.mapping, Projection | Sums)
    return len(fit.mapping.origin)
