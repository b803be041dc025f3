"""Measuring how well a mapping suits some rows."""

from collections.abc import Callable

import numpy as np

from fmindex.mapping.base import POWERS, Floats, Integers, Norm

QUERIES = 256
SEEDS = 6


def pruning(heads: Floats, norm: Norm, reaches: Callable[[int, Integers], Floats]) -> float:
    """The share of the rows that their heads rule out, in searches from some of them for the nearest other.

    `reaches` gives true distances from one row to others, in the units of images.
    """
    if len(heads) <= SEEDS:
        return 0.0
    left = []
    for query in range(min(QUERIES, len(heads) // 4)):
        bounds = np.linalg.norm(heads - heads[query], POWERS[norm], axis=1)
        bounds[query] = np.inf
        reach = np.fmin.reduce(reaches(query, bounds.argpartition(SEEDS)[:SEEDS]), initial=np.inf)
        left.append(np.mean(bounds <= reach * (1 + 1e-9)))
    return 1 - float(np.mean(left))


def has_decayed(now: float, fitted: float) -> bool:
    """Whether searches go through half as many rows again. Samples of the same data differ less."""
    return 1 - now > 1.5 * (1 - fitted) + 0.005
