"""Finding the images that lie within reach of many probes, leaf by leaf."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fmindex.compiling import compiled
from fmindex.mapping.base import Floats, Images, Integers, Mapping, Probes
from fmindex.mapping.sums import Counts

LEAF = 64
FOUND_AT_ONCE = 1 << 18
L1, L2, LINF = range(3)
_NORMS = {"l1": L1, "l2": L2, "linf": LINF}


class Leaves(NamedTuple):
    """Rows that are in leaf order, LEAF to a leaf, as images and as probes."""

    heads: Floats  # by leaf, axis and row, so that one instruction serves several rows
    least: Floats  # the corners of each leaf's box
    greatest: Floats
    best: Floats
    low_head: Floats
    high_head: Floats
    low_best: Floats
    high_best: Floats
    reaches: Floats

    @classmethod
    def of(cls, images: Images, probes: Probes, radius: float) -> Self:
        heads = by_leaf(images.head)
        low, high = probes.low, probes.high
        parts = (
            heads,
            heads.min(axis=2),
            heads.max(axis=2),
            images.best,
            low.head,
            high.head,
            low.best,
            high.best,
        )
        return cls(*map(np.ascontiguousarray, (*parts, probes.reach(radius) * (1 + 1e-13))))


def by_leaf(heads: NDArray[Any]) -> NDArray[Any]:
    """By leaf, axis and row. The last leaf is filled up with its last row."""
    padded = np.pad(heads, ((0, -len(heads) % LEAF), (0, 0)), mode="edge")
    return padded.reshape(-1, LEAF, heads.shape[1]).transpose(0, 2, 1)


def near_pairs(left: Leaves, right: Leaves, mapping: Mapping, leaf: int) -> Iterator[Integers]:
    """Which rows of `right` may match the rows of one leaf of `left`. If the two are one, only later rows."""
    found, start = np.empty((2, FOUND_AT_ONCE), np.intp), leaf if left is right else 0
    while start < len(right.heads):
        count, start = _pair(
            left, right, left is right, _NORMS[mapping.norm], isinstance(mapping, Counts), leaf, start, found
        )
        yield found[:, :count].copy()


@njit(inline="always")
def _added(total: float, gap: float, norm: int) -> float:
    """Under L2, totals are squares."""
    return total + gap * gap if norm == L2 else total + gap if norm == L1 else max(total, gap)


@njit(inline="always")
def _between(low: Floats, high: Floats, least: Floats, greatest: Floats, norm: int) -> float:
    total = 0.0
    for axis in range(len(low)):
        total = _added(total, max(low[axis] - greatest[axis], least[axis] - high[axis], 0.0), norm)
    return total


@compiled(fastmath=True)
def _pair(
    left: Leaves, right: Leaves, same: bool, norm: int, of_sets: bool, leaf: int, start: int, found: Integers
) -> tuple[int, int]:
    """Goes through the leaves of `right` until `found` is full. Gives how many it found, and where it got."""
    first, end = leaf * LEAF, min(leaf * LEAF + LEAF, len(left.best))
    limits = left.reaches[first:end] ** (2 if norm == L2 else 1)
    low, high = left.low_head[first].copy(), left.high_head[first].copy()
    for a in range(first, end):
        low, high = np.minimum(low, left.low_head[a]), np.maximum(high, left.high_head[a])
    widest, totals, count = limits.max(), np.empty(LEAF), 0
    for other in range(start, len(right.heads)):
        if count + LEAF * LEAF > found.shape[1]:
            return count, other
        least, greatest, heads = right.least[other], right.greatest[other], right.heads[other]
        if _between(low, high, least, greatest, norm) > widest:
            continue
        for a in range(first, end):
            limit = limits[a - first]
            if _between(left.low_head[a], left.high_head[a], least, greatest, norm) > limit:
                continue
            totals[:] = 0
            for axis in range(len(heads)):
                below, above = left.low_head[a, axis], left.high_head[a, axis]
                for row in range(LEAF):
                    at = heads[axis, row]
                    totals[row] = _added(totals[row], max(below - at, at - above, 0.0), norm)
            for row in range(min(LEAF, len(right.best) - other * LEAF)):
                b = other * LEAF + row
                if totals[row] > limit or (same and b <= a):
                    continue
                total = _between(left.low_best[a], left.high_best[a], right.best[b], right.best[b], norm)
                if of_sets:
                    size = left.best[a].sum()
                    total = max(
                        total,
                        total * (2 * size + limit) / (size + right.best[b].sum() + 1e-300) - 1e-9 * limit,
                    )
                if total <= limit:
                    found[0, count], found[1, count] = a, b
                    count += 1
    return count, len(right.heads)
