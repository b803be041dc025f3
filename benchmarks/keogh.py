"""The peer for time warping: a compiled scan in memory, behind Keogh's envelope bound."""

import numpy as np
from numba import njit
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from benchmarks import timing
from fmindex.metrics.warping import warped

STEP = 16  # places between two chances to give up


def scan(rows, band, query, k, radius):
    low, high = (
        extreme(query, 2 * band + 1, mode="nearest") for extreme in (minimum_filter1d, maximum_filter1d)
    )
    keys, distances = _scan(rows, query, low, high, band, k or 0, float(radius))
    return [(int(keys[place]), distance) for place, distance in timing.best(distances, k)]


@njit
def _scan(rows, query, low, high, band, k, limit):
    keys, distances, least = [], [], np.full(max(k, 1), np.inf)
    for key in range(len(rows)):
        if _may_match(rows[key], low, high, limit * limit * (1 + 1e-9)):
            distance = warped(query, rows[key], band, limit)
            if distance <= limit:
                keys.append(key)
                distances.append(distance)
                if k:
                    least[least.argmax()] = distance
                    limit = least.max()
    return np.array(keys), np.array(distances)


@njit(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _may_match(row, low, high, most):
    total = 0.0
    for start in range(0, len(row) // STEP * STEP, STEP):
        for step in range(STEP):
            at = np.uint64(start + step)
            gap = max(low[at] - row[at], row[at] - high[at], 0.0)
            total += gap * gap
        if total > most:
            return False
    return True
