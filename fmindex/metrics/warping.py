"""The compiled loop of dynamic time warping."""

import numpy as np

from fmindex.compiling import compiled
from fmindex.mapping.base import Floats, Integers


@compiled()
def warp(numbers: Floats, edges: Integers, pairs: Integers, window: int, most: float) -> Floats:
    """The distance for each pair of series, which lie in `numbers` from one edge to the next."""
    distances = np.empty(pairs.shape[1])
    for place in range(len(distances)):
        a, b = pairs[0, place], pairs[1, place]
        distances[place] = warped(
            numbers[edges[a] : edges[a + 1]], numbers[edges[b] : edges[b + 1]], window, most
        )
    return distances


@compiled()
def warped(a: Floats, b: Floats, window: int, most: float) -> float:
    """`costs[j + 1]` is the cheapest path to b[j] in the last row done. No path gets cheaper further on."""
    before, after = window + max(len(a) - len(b), 0), window + max(len(b) - len(a), 0)
    costs = np.full(len(b) + 1, np.inf)
    costs[0] = 0
    for i in range(len(a)):
        first = max(i - before, 0)
        diagonal, left, cheapest = costs[first], np.inf, np.inf
        costs[first] = np.inf
        for j in range(first, min(i + after + 1, len(b))):
            above = costs[j + 1]
            left = (a[i] - b[j]) ** 2 + min(left, min(above, diagonal))
            costs[j + 1], diagonal, cheapest = left, above, min(cheapest, left)
        if np.sqrt(cheapest) > most:
            return np.inf
    return float(np.sqrt(costs[-1]))
