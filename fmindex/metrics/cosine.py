"""Cosine distance, 1 − cos: half the squared chord between the directions of two vectors."""

from typing import Any

import numpy as np

from fmindex.mapping.base import Floats, Mask
from fmindex.metrics.base import Fit
from fmindex.metrics.vector import VectorMetric

SMALLEST = 1e-130  # a vector with no larger number counts as zero


class Cosine(VectorMetric):
    name = "cosine"

    def usable(self, vectors: Floats) -> Mask:
        return np.asarray(super().usable(vectors) & (abs(vectors).max(axis=1) >= SMALLEST))

    def points(self, vectors: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))

    def distances(self, value: Any, others: Any) -> Floats:
        chords = self.points(np.asarray(others, float)) - self.points(np.asarray(value, float))
        return np.asarray(np.einsum("ij,ij->i", chords, chords) / 2)

    def reach(self, fit: Fit, distances: Floats) -> Floats:
        return super().reach(fit, np.sqrt(2 * distances))
