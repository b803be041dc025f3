"""Vectors, bits and sets, as sums over groups of coordinates that rise and fall together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fmindex.mapping.base import HEAD_AXES, MOST_AXES, Floats, Images, Integers, Mapping, spread

WIDEST = 1e4  # each coordinate is clipped to this, which bounds the rounding of the sums
SAMPLED_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Sums(Mapping):
    """|Σa − Σb| ≤ Σ|a − b| in each group, so images are no farther apart in L1 than their vectors."""

    kind = "sums"
    norm = "l1"

    origin: Floats
    scale: float
    groups: Floats  # two rows: each coordinate's group in the head, and in the full image

    @classmethod
    def fit(cls, sample: NDArray[Any]) -> Self:
        rows = sample[: max(64, SAMPLED_NUMBERS // sample.shape[1])].astype(float)
        origin = np.median(rows, axis=0)
        scale = spread(abs(rows - origin).sum(axis=1)) / HEAD_AXES
        return cls(origin, scale, _groups(_scaled(rows, origin, scale)))

    def map(self, features: NDArray[Any]) -> Images:
        head, full = self._levels(features)
        return Images(head, full if full.shape[1] > head.shape[1] else full[:, :0])

    def heads(self, features: NDArray[Any]) -> Floats:
        return next(self._levels(features))

    def _levels(self, features: NDArray[Any]) -> Iterator[Floats]:
        scaled = _scaled(features, self.origin, self.scale)
        return (np.add.reduceat(scaled[:, order], starts, axis=1) for order, starts in self._runs)

    @property
    def unit(self) -> float:
        return self.scale

    @cached_property
    def slack(self) -> Floats:
        """A sum of m numbers is off by m·2⁻⁵³ of the sum of their sizes at most."""
        sizes = np.bincount(self.groups[0].astype(np.intp)) + 2.0
        return np.array([2.3e-16 * WIDEST * (sizes @ sizes), 2.3e-16 * (len(self.origin) + 128)])

    @cached_property
    def _runs(self) -> list[tuple[Integers, Integers]]:
        """For each level, the coordinates by group, and where each group starts."""
        orders = self.groups.argsort(axis=1, kind="stable")
        return [
            (it, np.unique(own[it], return_index=True)[1])
            for own, it in zip(self.groups, orders, strict=True)
        ]


@dataclass(frozen=True)
class Counts(Sums):
    """The sums as they are, so that an image's length is the size of its set.

    If Δ members are in just one of the sets a and b, their Jaccard distance is 2Δ / (|a| + |b| + Δ). With the
    reach ρ = r·|a| / (1 − r), a match within r has Δ ≤ ρ·(|a| + |b|) / (2·|a| + ρ), which filters test too.
    """

    kind = "counts"

    @classmethod
    def fit(cls, sample: NDArray[Any]) -> Self:
        return cls(np.zeros(sample.shape[1]), 1.0, Sums.fit(sample).groups)


def _scaled(rows: NDArray[Any], origin: Floats, scale: float) -> Floats:
    return np.asarray(np.clip(rows - origin, -WIDEST * scale, WIDEST * scale) / scale)


def _groups(rows: Floats) -> Floats:
    """Halve the group whose sum cancels most, again and again."""
    columns = (rows - rows.mean(axis=0)).T
    sizes = abs(columns).mean(axis=1) + 1e-9
    directions = columns / (np.linalg.norm(columns, axis=1)[:, None] + 1e-100)
    groups = np.zeros((2, len(columns)))
    losses = [np.inf]
    while len(losses) < min(MOST_AXES, len(columns)):
        worst = int(np.argmax(losses))
        members = np.flatnonzero(groups[1] == worst)
        losses.append(0)
        halves = _halves(directions[members], sizes[members])
        for number, half in zip((worst, len(losses) - 1), halves, strict=True):
            own = members[half]
            groups[1, own] = number
            losses[number] = sizes[own].sum() - abs(columns[own].sum(axis=0)).mean() if len(own) > 1 else -1
        if len(losses) <= HEAD_AXES:
            groups[0] = groups[1]
    return groups


def _halves(directions: Floats, weights: Floats) -> list[Integers]:
    """Two parts of equal weight, on either side along the line on which the directions differ most."""
    centred = directions - np.average(directions, axis=0, weights=weights)
    line = centred[weights.argmax()]
    for _ in range(8):
        line = (centred @ line * weights) @ centred
        line /= np.linalg.norm(line) + 1e-100
    order = np.argsort(centred @ line, kind="stable")
    cut = np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)
    return np.split(order, [np.clip(cut, 1, len(order) - 1)])
