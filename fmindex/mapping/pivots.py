"""Objects under a metric, as their distances to a few pivots."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fmindex.mapping.base import FAR, Floats, Images, PivotMapping, in_two_levels, spread

FEWEST_PIVOTS = 8
MOST_PIVOTS = 64
ROUNDING = 1e-6  # allowed in a user's distances, which may have been computed in float32


@dataclass(frozen=True)
class PivotDistances(PivotMapping):
    """By the triangle inequality, |d(a, pivot) − d(b, pivot)| ≤ d(a, b) for every pivot."""

    kind = "pivots"
    norm = "linf"

    @classmethod
    def fit(cls, matrix: Floats, rows: int) -> tuple[Self, list[int]]:
        """From the distances among a few of a table's rows.

        Each pivot is the one that rules out most of what the others leave, in searches from each of these
        rows for its nearest. It costs every search a call, so it must save one.
        """
        scale = 2.0 ** np.round(np.log2(spread(matrix)))  # so that whole numbers stay exact
        radii = np.where(matrix > 0, matrix, np.inf).min(axis=1)[:, None]
        rules_out = np.array([abs(row[:, None] - row) >= radii for row in matrix])
        own = np.arange(len(matrix))
        rules_out[own, own] = rules_out[own, :, own] = False  # real queries and rows are no pivots
        left = np.packbits(rules_out.reshape(len(matrix), -1), axis=1)
        free = np.median(matrix, axis=1) <= 100 * scale  # an outlier's rounding would widen every reach
        free[np.median(matrix, axis=1).argmin()] = True
        pivots: list[int] = []
        while len(pivots) < MOST_PIVOTS and free.any():
            saved = np.where(free, np.bitwise_count(left).sum(axis=1) * rows / matrix.size, -1)
            if saved.max() < 1 and len(pivots) >= FEWEST_PIVOTS:
                break
            pivots.append(int(saved.argmax()))
            left = left & ~left[pivots[-1]]
            free &= matrix[pivots[-1]] > 0
            free[pivots[-1]] = False
        return cls(matrix[np.ix_(pivots, pivots)], float(scale)), pivots

    def map(self, features: Floats) -> Images:
        return in_two_levels(np.minimum(features, FAR * FAR * self.scale) / self.scale)

    @cached_property
    def slack(self) -> Floats:
        """No pivot is farther from an object than the first is, plus the distance between the two."""
        return np.array([ROUNDING * (1 + self.between[0].max() / self.scale), 2 * ROUNDING])
