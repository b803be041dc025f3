"""Objects under a Euclidean distance function, as FastMap coordinates and the height above them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fmindex.mapping.base import FAR, Floats, Images, PivotMapping, principal_axes, spread, with_heights
from fmindex.mapping.fastmap import Axes
from fmindex.mapping.pivots import MOST_PIVOTS, ROUNDING

HEIGHT_FLOOR = 0.25
MOST_SKEW = 2e-3


@dataclass(frozen=True)
class FastMapCoordinates(PivotMapping):
    """Everything is in units of `scale`. The first pivot is the origin of every axis."""

    kind = "fastmap"
    norm = "l2"

    weights: Floats
    offsets: Floats
    skew: float  # how far from orthonormal the rounding of `between` may have left the axes

    @classmethod
    def fit(cls, distances_from: Callable[[int], Floats], centre: int) -> tuple[Self, list[int]]:
        """Add axes while they stay well clear of the distances' own rounding."""
        scale = spread(distances_from(centre))
        axes = Axes(lambda i: _squared(distances_from(i), scale), len(distances_from(centre)))
        fitted, pivots = cls(np.zeros((1, 1)), scale, np.empty((1, 0)), np.empty(0), 0.0), [centre]
        while len(pivots) < MOST_PIVOTS and axes.add_from(centre, flat=0.01):
            between = np.array([distances_from(pivot)[axes.pivots] for pivot in axes.pivots])
            turn = principal_axes(np.clip(axes.coordinates, -10, 10))
            weights = axes.weights @ turn
            # Exact distances give −2·Wᵀ·D·W = I. This is the most that their rounding can add to that.
            skew = 2 * np.linalg.norm(abs(weights).T @ _rounding(between / scale) @ abs(weights), 2)
            if skew > MOST_SKEW:
                break
            fitted, pivots = cls(between, scale, weights, axes.offsets @ turn, float(skew)), list(axes.pivots)
        return fitted, pivots

    def map(self, features: Floats) -> Images:
        squared = _squared(features, self.scale)
        return with_heights(squared @ self.weights + self.offsets, squared[:, 0], HEIGHT_FLOOR)

    def reach(self, to_pivots: Floats, radius: float) -> float:
        distances = to_pivots / self.scale
        true_radius = np.sqrt((radius / self.scale) ** 2 + _rounding(np.asarray(radius / self.scale)))
        # A match lies within distances + radius of each pivot, and the slack grows with those.
        return float(true_radius + self._slack(distances) + self._slack(distances + true_radius))

    def _slack(self, distances: Floats) -> float:
        """How far rounding can move the image of an object at these distances from the pivots."""
        rounding = _rounding(distances)
        length = distances[0]
        moved = np.linalg.norm(rounding @ abs(self.weights) + ROUNDING * abs(self.offsets))
        moved += self.skew * length
        squared_height = rounding[0] + 2 * length * moved + moved**2
        return float(moved + min(np.sqrt(squared_height), squared_height / (2 * HEIGHT_FLOOR)))


def _squared(distances: Floats, scale: float) -> Floats:
    # Only a reach that takes in every image gets this far out, so where such an image lands is no matter.
    return (np.minimum(distances, FAR**3 * scale) / scale) ** 2


def _rounding(distances: Floats) -> Floats:
    """The error allowed in the squares of these distances."""
    return ROUNDING / 2 * (distances**2 + 1)
