"""The sum of absolute differences."""

import math

import numpy as np

from fmindex.mapping.base import Floats
from fmindex.mapping.sums import Sums
from fmindex.metrics.base import Fitting, Rows, Sample
from fmindex.metrics.vector import VectorMetric, total


class L1(VectorMetric):
    name = "l1"
    mapping = Sums
    methods = ("auto",)

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        return total(abs(np.subtract(rows, queries, dtype=float)))

    def fit_points(self, points: Rows, method: str, sample: Sample) -> Fitting:
        return Fitting(Sums.kind, Sums.fit(points), [])
