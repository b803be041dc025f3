"""Cosine distance, 1 − cos: half the squared chord between the directions of two vectors."""

import math
from typing import Any

import numpy as np

from fmindex.mapping.base import Floats, Images, Mask
from fmindex.metrics.base import Rows
from fmindex.metrics.vector import VectorMetric, flushed, total

SMALLEST = 1e-130  # a vector with no larger number counts as zero


class Cosine(VectorMetric):
    name = "cosine"
    suits_halves = True

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        """The twin of fmindex.cosine_distance, step by step."""
        q, v = np.broadcast_arrays(*(flushed(np.asarray(side, float), 1e-150) for side in (queries, rows)))
        vq, vv, qq = total(v * q), total(v * v), total(q * q)
        with np.errstate(all="ignore"):
            moderate = (np.minimum(vv, qq) > 1e-150) & (np.maximum(vv, qq) < 1e150)
            lengths = np.where(moderate, np.sqrt(vv * qq), np.sqrt(vv) * np.sqrt(qq))
            distances = np.minimum((lengths - vq) / lengths, 2)
            near = ~(vq < 0.99 * lengths)
            gaps = flushed(v[near] / np.sqrt(vv[near, None]) - q[near] / np.sqrt(qq[near, None]), 1e-160)
            chords = np.sqrt(total(gaps * gaps))
        distances[near] = flushed(chords, 1e-150) * chords / 2
        return np.asarray(distances)

    def usable(self, rows: Rows) -> Mask:
        return np.asarray(super().usable(rows) & (abs(rows).max(axis=1).astype(float) >= SMALLEST))

    def points(self, rows: Rows, length: int) -> Rows:
        vectors = np.asarray(rows, float)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def span(self, radius: Any, images: Images) -> Any:
        return np.sqrt(2 * np.minimum(radius, 2)) + 1e-9  # for the rounding of directions
