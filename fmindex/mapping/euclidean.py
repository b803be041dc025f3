"""Objects under a distance function, as FastMap coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.polynomial import Polynomial

from fmindex.mapping.base import (
    FAR,
    Floats,
    Images,
    PivotMapping,
    in_two_levels,
    principal_axes,
    spread,
    with_heights,
)
from fmindex.mapping.fastmap import Axes
from fmindex.mapping.pivots import ROUNDING

MOST_PIVOTS = 32
HEIGHT_FLOOR = 0.25
MOST_SKEW = 2e-3
TRIAL_QUERIES = 12
AIMED_RECALL = 0.97


@dataclass(frozen=True)
class AffineMapping(PivotMapping):
    """Everything is in units of `scale`. The first pivot is the origin of every axis."""

    weights: Floats
    offsets: Floats

    def coordinates(self, to_pivots: Floats) -> Floats:
        return np.asarray(_squared(to_pivots, self.scale) @ self.weights + self.offsets)


@dataclass(frozen=True)
class FastMapCoordinates(AffineMapping):
    """For a Euclidean distance: the coordinates, and the height above them."""

    kind = "fastmap"
    norm = "l2"

    skew: float  # how far from orthonormal the rounding of `between` may have left the axes

    @classmethod
    def fit(cls, distances_from: Callable[[int], Floats], centre: int) -> tuple[Self, list[int]]:
        """Add axes while they stay well clear of the distances' own rounding."""
        scale, axes = _start(distances_from, centre)
        fitted, pivots = cls(np.zeros((1, 1)), scale, np.empty((1, 0)), np.empty(0), 0.0), [centre]
        while len(pivots) < MOST_PIVOTS and axes.add_from(centre, flat=0.01):
            between = _between(distances_from, axes.pivots)
            turn = principal_axes(np.clip(axes.coordinates, -10, 10))
            weights = axes.weights @ turn
            # Exact distances give −2·Wᵀ·D·W = I. This is the most that their rounding can add to that.
            rounding = ROUNDING / 2 * ((between / scale) ** 2 + 1)
            skew = 2 * np.linalg.norm(abs(weights).T @ rounding @ abs(weights), 2)
            if skew > MOST_SKEW:
                break
            fitted, pivots = cls(between, scale, weights, axes.offsets @ turn, float(skew)), list(axes.pivots)
        return fitted, pivots

    def map(self, features: Floats) -> Images:
        return with_heights(self.coordinates(features), _squared(features[:, 0], self.scale), HEIGHT_FLOOR)

    @cached_property
    def slack(self) -> Floats:
        """A squared distance d² may be off by ROUNDING·(d² + 1) / 2. At the length L, an object is within
        L + b of a pivot that is b from the origin."""
        length, b = Polynomial([0, 1]), self.between[0] / self.scale
        by_power = np.array([b**2 + 1, 2 * b, np.ones(len(b))]) @ abs(self.weights)
        moved = ROUNDING / 2 * Polynomial(np.linalg.norm(by_power, axis=1))
        moved += ROUNDING * np.linalg.norm(self.offsets) + self.skew * length
        squared_height = ROUNDING / 2 * (length**2 + 1) + 2 * length * moved + moved**2
        of_radius = np.sqrt(ROUNDING / 2) / 2 + ROUNDING * length
        return np.asarray(1.02 * (moved + squared_height / (2 * HEIGHT_FLOOR) + of_radius).coef, float)


@dataclass(frozen=True)
class PlainFastMap(AffineMapping):
    """For a distance of which nothing is known. Its images bound nothing, so searches may miss rows."""

    kind = "plain_fastmap"
    norm = "l2"

    stretch: float  # of most distances between near objects

    @classmethod
    def fit(cls, distances_from: Callable[[int], Floats], centre: int) -> tuple[Self, list[int]]:
        """Keep as many axes as leave the fewest rows to refine, in a few trial searches."""
        scale, axes = _start(distances_from, centre)
        best, fewest = (cls(np.zeros((1, 1)), scale, np.zeros((1, 1)), np.zeros(1), 1.0), [centre]), np.inf
        true = np.array([distances_from(i) for i in range(min(TRIAL_QUERIES, len(axes.coordinates)))])
        radii = np.sort(true, axis=1)[:, : min(11, true.shape[1])].max(axis=1, keepdims=True)
        while len(axes.pivots) < MOST_PIVOTS and axes.add_from(centre, flat=0.01):
            mapped = np.linalg.norm(axes.coordinates[: len(true), None] - axes.coordinates, axis=2)
            ratios = mapped / np.maximum(radii / scale, 1e-9)
            stretch = max(float(np.quantile(ratios[true <= radii], AIMED_RECALL)), 1e-9)
            if (left := int((ratios <= stretch).sum())) < fewest:
                between = _between(distances_from, axes.pivots)
                best, fewest = (
                    (cls(between, scale, axes.weights, axes.offsets, stretch), list(axes.pivots)),
                    left,
                )
        return best

    def map(self, features: Floats) -> Images:
        return in_two_levels(self.coordinates(features))

    @property
    def unit(self) -> float:
        return self.scale / self.stretch

    @cached_property
    def slack(self) -> Floats:
        return np.full(2, 1e-9)


def _start(distances_from: Callable[[int], Floats], centre: int) -> tuple[float, Axes]:
    scale = spread(distances_from(centre))
    return scale, Axes(lambda i: _squared(distances_from(i), scale), len(distances_from(centre)))


def _between(distances_from: Callable[[int], Floats], pivots: list[int]) -> Floats:
    """`distances_from` calls the function with the pivot second, as mapping does."""
    return np.array([distances_from(pivot)[pivots] for pivot in pivots]).T


def _squared(distances: Floats, scale: float) -> Floats:
    # Only a reach that takes in every image gets this far out, so where such an image lands is no matter.
    return (np.minimum(abs(distances), FAR**3 * scale) / scale) ** 2
