"""Tests of a stated geometry. Each yields the counterexamples that it finds."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fmindex.mapping.base import Floats, PivotMapping, spread
from fmindex.mapping.pivots import ROUNDING

NEAR_PAIRS = 256


class Counterexample(NamedTuple):
    """`story` refers to the objects as {0}, {1} and so on."""

    objects: list[int]
    story: str


def against_metric(matrix: Floats) -> Iterator[Counterexample]:
    """Look for a negative distance, an asymmetry or a broken triangle."""
    allowed = ROUNDING * (matrix + spread(matrix) / 3)
    for a, b in np.argwhere(matrix < -allowed):
        yield Counterexample([a, b], f"d({{0}}, {{1}}) = {matrix[a, b]:.7g} is negative")
    for a, b in np.argwhere(abs(matrix - matrix.T) > allowed + allowed.T):
        yield Counterexample(
            [a, b], f"d({{0}}, {{1}}) = {matrix[a, b]:.7g}, but d({{1}}, {{0}}) = {matrix[b, a]:.7g}"
        )
    most = matrix + allowed
    for a, b, c in np.argwhere((matrix - allowed)[:, None, :] > most[:, :, None] + most[None]):
        yield Counterexample(
            [a, b, c],
            f"d({{0}}, {{2}}) = {matrix[a, c]:.7g} exceeds "
            f"d({{0}}, {{1}}) + d({{1}}, {{2}}) = {matrix[a, b]:.7g} + {matrix[b, c]:.7g}",
        )


def against_euclidean(matrix: Floats) -> Iterator[Counterexample]:
    """Look for a few objects whose centred Gram matrix has a negative eigenvalue (Schoenberg, 1935)."""

    def embeds(objects: list[int]) -> bool:
        squared = (np.minimum(matrix[np.ix_(objects, objects)] / scale, 1e100)) ** 2
        centre = np.eye(len(objects)) - 1 / len(objects)
        lowest = np.linalg.eigvalsh(-centre @ squared @ centre / 2)[0]
        return bool(lowest >= -ROUNDING * np.linalg.norm(squared + 1))

    scale = spread(matrix)
    objects = list(range(len(matrix)))
    if embeds(objects):
        return
    for one in range(len(matrix)):
        fewer = [other for other in objects if other != one]
        if fewer and not embeds(fewer):
            objects = fewer
    listed = ", ".join(f"{{{place}}}" for place in range(len(objects)))
    yield Counterexample(objects, f"no points in any Euclidean space are as far apart as {listed}")


def against_mapping(
    mapping: PivotMapping, to_pivots: Floats, pivots: list[int], distance: Callable[[int, int], float]
) -> Iterator[Counterexample]:
    """Look for a match that a search would lose, among near pairs and pairs with a pivot.

    Random pairs seldom show a fault that only short distances have, and searches are about those.
    """
    images = mapping.map(to_pivots).best
    for a in range(min(NEAR_PAIRS, len(images))):
        probe = mapping.probe(to_pivots[a])
        if probe is None:
            continue
        apart = np.linalg.norm(images - images[a], 2 if mapping.norm == "l2" else np.inf, axis=1)
        near = [int(b) for b in np.argsort(apart)[:3] if b != a]
        known = {b: distance(a, b) for b in near} | dict(zip(pivots, to_pivots[a], strict=True))
        for b, true in known.items():
            if apart[b] > true / mapping.scale and apart[b] > probe.reach(true):
                yield Counterexample(
                    [a, b],
                    f"d({{0}}, {{1}}) = {true:.7g}, but their distances to other rows "
                    f"put them at least {apart[b] * mapping.scale:.7g} apart",
                )
