"""Tests of a stated geometry. Each yields the counterexamples that it finds."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fmindex.mapping.base import Floats, Integers, PivotMapping, apart, spread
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
    mapping: PivotMapping,
    to_pivots: Floats,
    pivots: list[int],
    paired: Callable[[Integers, Integers], Floats],
) -> Iterator[Counterexample]:
    """Look for a match that a search would lose, among near pairs and pairs with a pivot.

    Random pairs seldom show a fault that only short distances have, and searches are about those.
    """
    images = mapping.map(to_pivots)
    queries = np.arange(min(NEAR_PAIRS, len(to_pivots)))
    bounds = np.array([apart(image, image, images.best, mapping.norm) for image in images.best[queries]])
    bounds[queries, queries] = np.nan
    near = bounds.argsort(axis=1)[:, :2]
    true = paired(queries.repeat(near.shape[1]), near.ravel()).reshape(near.shape)
    for others, distances in zip([*near.T, *pivots], [*true.T, *to_pivots[queries].T], strict=True):
        least = bounds[queries, others]
        for a in np.flatnonzero(least > mapping.reach(images.head[queries], distances)):
            yield Counterexample(
                [int(a), np.broadcast_to(others, len(queries))[a]],
                f"d({{0}}, {{1}}) = {distances[a]:.7g}, but their distances to other rows "
                f"put them at least {least[a] * mapping.scale:.7g} apart",
            )
