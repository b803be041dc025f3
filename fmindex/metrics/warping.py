"""The compiled loop of dynamic time warping."""

import numpy as np

from fmindex.compiling import compiled
from fmindex.mapping.base import Floats, Integers


@compiled()
def warp(
    numbers: Floats, edges: Integers, pairs: Integers, window: int, channels: int, most: float
) -> Floats:
    """The distance for each pair of series, which lie in `numbers` from one edge to the next."""
    distances = np.empty(pairs.shape[1])
    for place in range(len(distances)):
        a, b = pairs[0, place], pairs[1, place]
        distances[place] = warped(
            numbers[edges[a] : edges[a + 1]], numbers[edges[b] : edges[b + 1]], window, channels, most
        )
    return distances


@compiled()
def warped(a: Floats, b: Floats, window: int, channels: int, most: float) -> float:
    """The distance between two series that lie flat, time by time. Above `most`, it may be infinity.

    `costs[j + 1]` is the cheapest path to step j of b in the last row done. No path gets cheaper further on.
    """
    a_steps, b_steps = len(a) // channels, len(b) // channels
    before, after = window + max(a_steps - b_steps, 0), window + max(b_steps - a_steps, 0)
    costs = np.full(b_steps + 1, np.inf)
    costs[0] = 0
    for i in range(a_steps):
        first = max(i - before, 0)
        diagonal, left, cheapest = costs[first], np.inf, np.inf
        costs[first] = np.inf
        for j in range(first, min(i + after + 1, b_steps)):
            above = costs[j + 1]
            square = (a[i * channels] - b[j * channels]) ** 2
            for channel in range(1, channels):
                square += (a[i * channels + channel] - b[j * channels + channel]) ** 2
            left = square + min(left, min(above, diagonal))
            costs[j + 1], diagonal, cheapest = left, above, min(cheapest, left)
        if np.sqrt(cheapest) > most:
            return np.inf
    return float(np.sqrt(costs[-1]))
