"""Series: trimming, normalising, and cutting into windows. A series is an array by time and channel.

It is stored flat, time by time. `fmindex.encode_query` trims and normalises in SQL, to the same last bit.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.metrics.vector import LARGEST, flushed, total

NUMBERS_AT_ONCE = 1 << 20
SMALLEST = 1e-150  # anything less counts as 0, since PostgreSQL refuses a square that underflows
NORMAL_WITHIN = 1e-9


def trimmed(steps: NDArray[Any]) -> NDArray[Any]:
    """The series without the empty steps that fill up a shorter one."""
    if not steps.size or steps[-1, 0] == steps[-1, 0]:  # only NaN differs from itself
        return steps
    filled = np.flatnonzero(~np.isnan(steps).all(axis=1))
    return steps[: filled[-1] + 1 if len(filled) else 0]


def flattened(steps: NDArray[Any], normalise: bool) -> NDArray[Any]:
    """The series as it is stored. Each channel is normalised by itself."""
    if normalise and steps.size:
        steps = normalised(steps.T).T
    return steps.ravel()


def windows(
    steps: NDArray[Any], window: int, step: int, normalise: bool
) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """The windows that hold no gap, flat and in batches, with the step at which each starts."""
    gaps_before = np.concatenate([[0], np.cumsum(~np.isfinite(steps).all(axis=1))])
    starts = np.arange(0, len(steps) - window + 1, step)
    starts = starts[gaps_before[starts + window] == gaps_before[starts]]
    views = np.lib.stride_tricks.sliding_window_view(steps, window, axis=0)  # by start, channel and time
    size = NUMBERS_AT_ONCE // (window * steps.shape[1]) + 1
    for first in range(0, len(starts), size):
        taken = starts[first : first + size]
        cut = normalised(views[taken]) if normalise else views[taken]
        yield taken.tolist(), cut.swapaxes(1, 2).reshape(len(taken), -1)


def normalised(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Bring each row to mean 0 and standard deviation 1. A flat one becomes all zeros.

    A row that is normal already stays as it is, so treating a query twice does no harm. So does a row with
    a gap or a huge number, which has no distance.
    """
    rows = np.asarray(rows, float)
    length = rows.shape[-1]
    with np.errstate(all="ignore"):
        mean = flushed(total(rows)[..., None], SMALLEST) / length
        centred = flushed(rows - mean, SMALLEST)
        deviation = np.sqrt(total(centred * centred)[..., None] / length)
        is_flat = (deviation == 0) | (rows == rows[..., :1]).all(axis=-1, keepdims=True)
        scaled = np.where(is_flat, 0.0, centred / deviation)
    is_normal = (abs(mean) < NORMAL_WITHIN) & (abs(deviation - 1) < NORMAL_WITHIN)
    is_usable = (abs(rows) <= LARGEST).all(axis=-1, keepdims=True)
    return np.where(is_usable & ~is_normal, scaled, rows)
