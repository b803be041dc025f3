"""Objects under a metric, as their distances to a few pivots."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fmindex.mapping.base import FAR, HEAD_AXES, Floats, Images, PivotMapping, clipped, spread

MOST_PIVOTS = 32
ROUNDING = 1e-6  # allowed in a user's distances, which may have been computed in float32


@dataclass(frozen=True)
class PivotDistances(PivotMapping):
    """By the triangle inequality, |d(a, pivot) − d(b, pivot)| ≤ d(a, b) for every pivot."""

    kind = "pivots"
    norm = "linf"

    @classmethod
    def fit(cls, distances_from: Callable[[int], Floats], centre: int) -> tuple[Self, list[int]]:
        """Take as each pivot the object farthest from those so far, outliers aside."""
        from_centre = distances_from(centre)
        scale = spread(from_centre)
        gaps = np.where(from_centre <= 10 * scale, from_centre, 0)
        pivots: list[int] = []
        while not pivots or (len(pivots) < MOST_PIVOTS and gaps.max() > ROUNDING * scale):
            pivots.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, distances_from(pivots[-1]))
        return cls(np.array([distances_from(pivot)[pivots] for pivot in pivots]), scale), pivots

    def map(self, features: Floats) -> Images:
        scaled = np.minimum(features, FAR * FAR * self.scale) / self.scale
        return clipped(scaled[:, :HEAD_AXES], scaled if scaled.shape[1] > HEAD_AXES else scaled[:, :0])

    def reach(self, to_pivots: Floats, radius: float) -> float:
        # A match lies within to_pivots + radius of each pivot, which bounds the rounding of all three sides.
        return float(radius + ROUNDING * (2 * to_pivots.max() + 2 * radius + self.scale)) / self.scale
