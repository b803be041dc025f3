"""Euclidean distance."""

import math

import numpy as np

from fmindex.mapping.base import Floats
from fmindex.metrics.base import Rows
from fmindex.metrics.vector import VectorMetric, flushed, total


class L2(VectorMetric):
    name = "l2"
    suits_halves = True

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        """A quick sum, in float32 if the rows are, spares most of them the exact one."""
        with np.errstate(over="ignore"):
            gaps = rows - queries
            quick = np.sqrt(np.einsum("ij,ij->i", gaps, gaps), dtype=float)
        near = (quick <= most * (1 + (rows.shape[1] + 8) * 2.4e-7) + 1e-16) | np.isinf(quick)
        exact = np.subtract(rows[near], np.broadcast_to(queries, rows.shape)[near], dtype=float)
        if rows.dtype != np.float32:
            exact = flushed(exact, 1e-160)
        quick[near] = np.sqrt(total(exact * exact))
        return np.asarray(quick)
