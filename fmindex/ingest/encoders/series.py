"""Series: cutting a long one into windows, and normalising."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.readers.sheet import Batch

NUMBERS_AT_ONCE = 1 << 20


def prepared(
    batches: Iterator[Batch], is_one_column: bool, window: int | None, step: int, normalise: bool
) -> Iterator[Batch]:
    """Each row is a series, unless there is just one column. A window's place is where it starts, from 0."""
    labels: list[str | None] = []
    if is_one_column:
        parts = list(batches)
        labels = [label for part in parts for label in part.labels]
        batches = iter([Batch([1], [None], np.concatenate([part.values for part in parts]).T)])
    for batch in batches:
        rows = [None if row is None else trimmed(row) for row in batch.values]
        if window is None:
            yield batch._replace(
                values=[normalised(it) if normalise and it is not None and len(it) else it for it in rows]
            )
            continue
        for label, row in zip(batch.labels, rows, strict=True):
            for starts, cut in windows(np.empty(0) if row is None else row, window, step):
                own = [labels[start] for start in starts] if labels else [label] * len(starts)
                yield Batch(starts, own, normalised(cut) if normalise else cut)


def windows(series: NDArray[Any], window: int, step: int) -> Iterator[tuple[range, NDArray[Any]]]:
    """In batches, with where each starts."""
    if len(series) < window:
        raise InputError(
            f"A series has {len(series)} numbers, fewer than the window: shorten that, "
            "or pick one column with --columns."
        )
    starts, size = range(0, len(series) - window + 1, step), NUMBERS_AT_ONCE // window + 1
    rows = np.lib.stride_tricks.sliding_window_view(series, window)[::step]
    return (
        (starts[first : first + size], rows[first : first + size]) for first in range(0, len(starts), size)
    )


def normalised(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Each at mean 0 and standard deviation 1. A flat one is all zeros. One that is normal stays as it is."""
    rows = np.ascontiguousarray(rows, float)
    with np.errstate(all="ignore"):
        mean, deviation = rows.mean(axis=-1, keepdims=True), rows.std(axis=-1, keepdims=True)
        scaled = np.where(np.ptp(rows, axis=-1, keepdims=True) == 0, 0, (rows - mean) / deviation)
        return np.where((abs(mean) < 1e-9) & (abs(deviation - 1) < 1e-9), rows, scaled)


def trimmed(row: NDArray[Any]) -> NDArray[Any]:
    """Without the empty cells that fill up a shorter row."""
    filled = np.flatnonzero(~np.isnan(row))
    return row[: filled[-1] + 1 if len(filled) else 0]
