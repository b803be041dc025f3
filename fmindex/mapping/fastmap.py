"""FastMap (Faloutsos and Lin, 1995): coordinates from distances alone."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from fmindex.mapping.base import Floats, spread

HOPS = 4
FLAT = 1e-6  # of the median distance; what is left below that is rounding


class Axes:
    """Adds one axis at a time to a map of `count` objects.

    A coordinate is affine in the squared distances to the pivots, x = d²·weights + offsets, which is how
    new objects are mapped. `squared_from(i)` gives the squared distances from object i to all objects.
    """

    def __init__(self, squared_from: Callable[[int], Floats], count: int) -> None:
        self._squared_from = squared_from
        self._known: dict[int, Floats] = {}
        self.pairs: list[tuple[int, int]] = []
        self.pivots: list[int] = []
        self.coordinates: Floats = np.empty((count, 0))
        self.weights: Floats = np.empty((0, 0))
        self.offsets: Floats = np.empty(0)

    def copy(self) -> Self:
        """A map on which an axis can be tried. The distances that either asks for serve both."""
        twin = copy(self)
        twin.pairs, twin.pivots = list(self.pairs), list(self.pivots)
        return twin

    def squared(self, i: int) -> Floats:
        if i not in self._known:
            self._known[i] = self._squared_from(i)
        return self._known[i]

    def left(self, i: int) -> Floats:
        """The squared distances from object i that the axes so far do not account for."""
        apart = self.coordinates - self.coordinates[i]
        return np.asarray(self.squared(i) - np.einsum("ij,ij->i", apart, apart))

    def far_pair(self, start: int) -> tuple[int, int]:
        """Hop to the farthest object, and again, until the hops turn back or run out."""
        a, b = start, int(self.left(start).argmax())
        for _ in range(HOPS):
            farthest = int(self.left(b).argmax())
            if farthest == a:
                break
            a, b = b, farthest
        return a, b

    def add(self, a: int, b: int, flat: float = FLAT) -> bool:
        """Add the axis from a to b, unless nothing is left between them."""
        from_a = self.left(a)
        if from_a[b] <= max(flat**2 * spread(self.squared(a)), 1e-13 * self.squared(a)[b]):
            return False
        self.pairs.append((a, b))
        self.pivots += [pivot for pivot in (a, b) if pivot not in self.pivots]
        twice_length = 2 * np.sqrt(from_a[b])

        # left(a) − left(b) = d²(a) − d²(b) + 2·x·(xa − xb) + |xb|² − |xa|², which is affine in earlier axes.
        xa, xb = self.coordinates[a], self.coordinates[b]
        weights = np.pad(self.weights, ((0, len(self.pivots) - len(self.weights)), (0, 0)))
        column = 2 * weights @ (xa - xb)
        column[self.pivots.index(a)] += 1
        column[self.pivots.index(b)] -= 1
        offset = from_a[b] + 2 * self.offsets @ (xa - xb) + xb @ xb - xa @ xa

        axis = (from_a + from_a[b] - self.left(b)) / twice_length
        self.coordinates = np.column_stack([self.coordinates, axis])
        self.weights = np.column_stack([weights, column / twice_length])
        self.offsets = np.append(self.offsets, offset / twice_length)
        return True

    def shrink_last(self, factor: float) -> None:
        """Scale the newest axis. Later axes take up what it then leaves."""
        self.coordinates[:, -1] *= factor
        self.weights[:, -1] *= factor
        self.offsets[-1] *= factor

    def add_from(self, origin: int, flat: float = FLAT) -> bool:
        """Add the axis from `origin` to the object highest above the axes so far.

        Axes that share one origin cost one pivot each, not two. Outliers are passed over: an axis
        towards one separates nothing else.
        """
        squared = self.squared(origin)
        typical = squared <= 100 * spread(squared)
        return self.add(origin, int(np.where(typical, self.left(origin), 0).argmax()), flat)
