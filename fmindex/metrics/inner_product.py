"""The inner product, negated so that the nearest row is the one with the largest."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fmindex.mapping.base import Floats, Images, Probes
from fmindex.mapping.products import Products
from fmindex.metrics.base import Fit, Fitting, Rows, Sample
from fmindex.metrics.vector import VectorMetric, flushed, total


class InnerProduct(VectorMetric):
    name = "inner_product"
    mapping = Products
    least = -math.inf
    largest = 1e75

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        return 0 - total(flushed(rows.astype(float), 1e-160) * flushed(queries.astype(float), 1e-160))

    def fit_points(self, points: Rows, method: str, sample: Sample) -> Fitting:
        fitting = super().fit_points(points, method, sample)
        return fitting._replace(mapping=Products.from_parameters(vars(fitting.mapping) | {"has_height": 1}))

    def probes(self, fit: Fit, values: Sequence[Any], images: Images) -> Probes:
        assert isinstance(fit.mapping, Products)
        return fit.mapping.probes(np.asarray(values, float))
