"""Euclidean distance."""

from typing import Any

import numpy as np

from fmindex.mapping.base import Floats
from fmindex.metrics.vector import VectorMetric


class L2(VectorMetric):
    name = "l2"

    def distances(self, value: Any, others: Any) -> Floats:
        return np.asarray(np.linalg.norm(np.asarray(others, float) - value, axis=1))
