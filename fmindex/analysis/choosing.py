"""Choosing a map's next axis, so that it lowers the stress.

Between Euclidean objects, every axis of FastMap brings the images' distances nearer to the true ones. Between
others, an axis can carry them past those, and the axes after it build on that error.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fmindex.mapping.base import Floats
from fmindex.mapping.fastmap import Axes

type Rows = NDArray[np.intp]

STARTS = 3  # of the search for an axis's pivots
SCALES = (1, 0.7, 0.5, 0.25)  # at which an axis is tried
ROUNDS_IN_DOUBT = 3  # of pairs for each axis, once some distance has been overshot
ENOUGH_PAIRS = 2_000_000
CERTAINTY = 4  # standard errors by which an axis must lower the stress in the sample
ROUNDING = 1e-9  # of the largest distance


class StressCheck:
    """Judges axes on a sample of pairs, which grows by a few for each object and axis.

    The sample for an axis does not depend on how many are asked for, so a map starts with every shorter one.
    """

    def __init__(self, paired: Callable[[Rows, Rows], Floats], count: int) -> None:
        self._paired, self._count = paired, count
        self._random = np.random.default_rng(0)
        self._order = self._random.permutation(count)
        # A round pairs each object with the one so many places on. All rounds together hold each pair once.
        self._shifts = (self._random.permutation(count // 2) + 1).tolist()
        self._lefts, self._rights = np.empty(0, np.intp), np.empty(0, np.intp)
        self._true = np.empty(0)
        self._squared_between_images = np.empty(0)
        self._images = np.empty((count, 0))
        self._rounds_for_axis = 0
        self._is_in_doubt = False

    def gain(self, longer: Axes, scale: float, certainty: float = CERTAINTY) -> float | None:
        """By how much the newest axis, at this scale, lowers the squared error. None if it may not."""
        self._advance_to(longer.coordinates[:, :-1])
        self._sample(1)
        axis = scale * longer.coordinates[:, -1]
        self._is_in_doubt = self._is_in_doubt or self._overshoots(longer, axis)
        if self._is_in_doubt:
            self._sample(ROUNDS_IN_DOUBT)
        unit = self._true.max(initial=0) or 1
        errors_before = (np.sqrt(self._squared_between_images) - self._true) / unit
        errors_after = (self._between_images_with(axis) - self._true) / unit
        gains = errors_before**2 - errors_after**2
        if self._is_in_doubt and gains.sum() <= self._margin(gains, certainty):
            return None
        return float(gains.sum())

    def _margin(self, gains: Floats, certainty: float) -> float:
        """How much gain could be the sample's luck.

        An axis towards an outlier gains much on a few pairs, so its standard error is as large as its gain.
        It is sound all the same if it gains many times what it loses.
        """
        if not self._shifts:  # the sample holds all pairs
            return 0
        standard_error, loss = gains.std() * np.sqrt(len(gains)), -gains[gains < 0].sum()
        return float(certainty * min(standard_error, 2 * loss))

    @property
    def is_in_doubt(self) -> bool:
        """Whether the distances have proved not to be Euclidean."""
        return self._is_in_doubt

    def _overshoots(self, longer: Axes, axis: Floats) -> bool:
        """Whether any images are too far apart, in the sample or from the newest pivots."""
        for pivot in longer.pairs[-1]:
            if longer.left(pivot).min() < -ROUNDING * longer.squared(pivot).max():
                return True
        return bool((self._between_images_with(axis) > self._true + ROUNDING * self._true.max()).any())

    def _between_images_with(self, axis: Floats) -> Floats:
        return np.asarray(
            np.sqrt(self._squared_between_images + (axis[self._lefts] - axis[self._rights]) ** 2)
        )

    def _advance_to(self, images: Floats) -> None:
        """Take in the axes that were accepted since the last call."""
        for axis in images.T[self._images.shape[1] :]:
            self._squared_between_images += (axis[self._lefts] - axis[self._rights]) ** 2
            self._rounds_for_axis = 0
        self._images = images

    def _sample(self, rounds: int) -> None:
        """Go on until this axis has had so many rounds."""
        while self._shifts and self._rounds_for_axis < rounds:
            if len(self._true) > max(ENOUGH_PAIRS, ROUNDS_IN_DOUBT * self._count):
                return
            shift = self._shifts.pop()
            size = shift if 2 * shift == self._count else self._count  # halfway round, pairs would come twice
            lefts, rights = self._order[:size], np.roll(self._order, -shift)[:size]
            apart = self._images[lefts] - self._images[rights]
            self._lefts, self._rights = np.append(self._lefts, lefts), np.append(self._rights, rights)
            self._true = np.append(self._true, self._paired(lefts, rights))
            self._squared_between_images = np.append(self._squared_between_images, (apart**2).sum(axis=1))
            self._rounds_for_axis += 1


def with_best_axis(axes: Axes, start: int, check: StressCheck | None) -> Axes | None:
    """The map with one more axis, or None if none that was tried lowers the stress."""
    for pair in _far_pairs(axes, start):
        longer = axes.copy()
        if not longer.add(*pair):
            continue
        if check is None:
            return longer
        if check.gain(longer, 1) is not None and not check.is_in_doubt:
            return longer
        gains = {scale: gain for scale in SCALES if (gain := check.gain(longer, scale)) is not None}
        if gains:
            longer.shrink_last(max(gains, key=gains.__getitem__))
            return longer
    return None


def with_given_axis(axes: Axes, pair: tuple[int, int], check: StressCheck | None) -> Axes | None:
    """The caller's pivots get the benefit of the doubt: only a rise in the sample's stress rules them out."""
    longer = axes.copy()
    if longer.add(*pair) and (check is None or check.gain(longer, 1, certainty=0) is not None):
        return longer
    return None


def _far_pairs(axes: Axes, start: int) -> Iterator[tuple[int, int]]:
    """Where distances are not Euclidean, nothing may be left from one object, and much from another."""
    others = (row for row in range(len(axes.coordinates)) if row != start and row not in axes.pivots)
    return map(axes.far_pair, [start, *islice(others, STARTS - 1)])
