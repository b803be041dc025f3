"""Measuring how well a mapping suits some rows."""

from collections.abc import Callable

import numpy as np

from fmindex.mapping.base import Floats, Integers, Norm, Probes, apart

QUERIES = 256
SEEDS = 6


def pruning(
    heads: Floats, probes: Probes, norm: Norm, paired: Callable[[Integers, Integers], Floats]
) -> float:
    """The share of the rows that their heads rule out, in searches from the first few for the nearest other.

    `paired` gives the true distances between rows.
    """
    queries = np.arange(len(probes.low.head))
    bounds = np.array(
        [apart(*box, heads, norm) for box in zip(probes.low.head, probes.high.head, strict=True)]
    )
    bounds[queries, queries] = np.inf
    seeds = bounds.argpartition(SEEDS, axis=1)[:, :SEEDS]
    distances = paired(queries.repeat(SEEDS), seeds.ravel()).reshape(seeds.shape)
    reaches = probes.reach(np.fmin.reduce(distances, axis=1, initial=np.inf))
    return 1 - float(np.mean(bounds <= reaches[:, None]))


def has_decayed(now: float, fitted: float) -> bool:
    """Whether searches go through half as many rows again. Samples of the same data differ less."""
    return 1 - now > 1.5 * (1 - fitted) + 0.005
