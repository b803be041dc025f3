"""Sharing space between concepts and kept cells. Nothing here knows a database."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.svd import Concepts, of_products

MOST_COLUMNS = 4096
LARGEST = 1e30  # so that weights fit float32
SAMPLED_CELLS = 4_000_000
WEIGHT_BYTES, CELL_BYTES = 4, 10
BIN_SHIFT = 44  # errors are counted by the exponent and the first 8 bits of their float64


class Survey(NamedTuple):
    """What one pass shows."""

    rows: int
    concepts: Concepts
    sample: Floats
    deviation: float  # of all cells

    @property
    def columns(self) -> int:
        return int(self.sample.shape[1])

    def bytes_for(self, concepts: int, cells: float) -> float:
        return WEIGHT_BYTES * concepts * (self.rows + self.columns) + CELL_BYTES * cells

    def for_error(self, most: float) -> tuple[int, float]:
        """How many concepts take the least space, and about how many cells they leave to keep."""
        cells = {count: self._cells * np.mean(errors > most) for count, errors in self._errors()}
        return min(cells.items(), key=lambda it: self.bytes_for(*it))

    def for_space(self, room: float) -> tuple[int, float]:
        """How many concepts leave the least squared error, and for how many cells they leave room."""
        left: dict[tuple[int, float], float] = {}
        for count, errors in self._errors():
            if (cells := (room - self.bytes_for(count, 0)) / CELL_BYTES) < 0:
                break
            lost = errors.size - int(min(cells / self._cells, 1) * errors.size)
            squares = np.partition(errors.ravel() ** 2, lost - 1)[:lost]
            left[count, cells] = float(squares.sum())
        return min(left, key=left.__getitem__, default=(0, 0))

    @property
    def _cells(self) -> int:
        return self.rows * self.columns

    def _errors(self) -> Iterator[tuple[int, Floats]]:
        """The sample's, with ever more concepts."""
        rest, count = self.sample.copy(), 0
        while True:
            yield count, abs(rest)
            if not len(axes := self.concepts.axes[count : count + 1 + count // 8]):
                return
            rest -= self.sample @ axes.T @ axes
            count += len(axes)


def survey(blocks: Iterable[NDArray[Any]]) -> Survey:
    random, rows, total = np.random.default_rng(0), 0, 0.0
    for block in blocks:
        numbers = np.asarray(block, float)
        if not rows:
            if numbers.shape[1] > MOST_COLUMNS:
                raise InputError(
                    f"The matrix has {numbers.shape[1]:,} columns: give at most {MOST_COLUMNS:,}, "
                    "or turn it on its side."
                )
            products = np.zeros((numbers.shape[1],) * 2)
            sample = np.empty((SAMPLED_CELLS // numbers.shape[1], numbers.shape[1]))
        if max(numbers.max(), -numbers.min()) > LARGEST:
            raise InputError("The matrix holds a number beyond 1e30: scale it down.")
        products += numbers.T @ numbers
        seen = rows + np.arange(len(numbers))
        places = np.where(seen < len(sample), seen, random.integers(seen + 1))  # a reservoir
        sample[places[places < len(sample)]] = numbers[places < len(sample)]
        rows, total = rows + len(numbers), total + numbers.sum()
    if not rows:
        raise InputError("The matrix has no rows: give at least one.")
    cells = rows * len(products)
    deviation = np.sqrt(max(np.trace(products) / cells - (total / cells) ** 2, 0))
    return Survey(rows, of_products(products), sample[:rows], float(deviation))


def approximated(
    block: NDArray[Any], axes: NDArray[np.float32]
) -> tuple[NDArray[np.float32], Floats, Floats]:
    """The rows' weights as they are stored, the cells that those give, and how far off each can be.

    The server adds up in another order, so its cells may differ by rounding.
    """
    numbers, exact_axes = np.asarray(block, float), axes.astype(float)
    weights = (numbers @ exact_axes.T).astype(np.float32)
    cells = weights.astype(float) @ exact_axes
    errors = np.subtract(numbers, cells)
    np.abs(errors, out=errors)
    errors += 2.3e-16 * (len(axes) + 2) * abs(weights).sum(axis=1, dtype=float, keepdims=True)
    return weights, cells, errors


class ErrorCounts:
    """Finds the error that only so many cells exceed, with no need to hold them."""

    def __init__(self, errors: Iterable[Floats]) -> None:
        counts = np.zeros(1 << (63 - BIN_SHIFT), np.int64)
        for part in errors:
            counts += np.bincount(part.view(np.int64).ravel() >> BIN_SHIFT, minlength=len(counts))
        counts[0] = 0
        self._from_each = counts[::-1].cumsum()[::-1]

    def passed_by(self, cells: float) -> float:
        first = np.int64(np.argmax(self._from_each <= cells))
        return float(np.maximum((first << BIN_SHIFT) - 1, 0).view(np.float64))
