"""Checking a matrix of distances."""

from collections.abc import Sequence

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.pivots import ROUNDING


def completed(matrix: Floats, labels: Sequence[str] | None = None) -> Floats:
    """The full matrix, from one in which NaN may stand for the diagonal and for either triangle."""

    def refuse(faults: np.ndarray[tuple[int, ...], np.dtype[np.bool_]], fault: str) -> None:
        for row, column in zip(*np.nonzero(faults), strict=True):
            a, b = (repr(labels[it]) if labels else str(it) for it in (row, column))
            cell, mirrored = f"{matrix[row, column]:.10g}", f"{matrix[column, row]:.10g}"
            raise InputError(f"The distance in row {a}, column {b} " + fault.format(cell, mirrored))

    refuse(matrix < 0, "is {}. Negative values in data cannot be distances: mend it.")
    refuse(np.isinf(matrix), "is infinite: give a large number in its place.")
    allowed = ROUNDING * np.nanmax(matrix, initial=0)
    refuse(
        np.diag(matrix.diagonal() > allowed),
        "is {}, not 0: if these are similarities, turn them into distances.",
    )
    refuse(
        abs(matrix - matrix.T) > allowed,
        "is {}, but the other way round it is {}: make them equal, or leave one empty.",
    )
    full = np.where(np.isnan(matrix), matrix.T, matrix)
    np.fill_diagonal(full, 0)
    refuse(np.isnan(full), "is missing, and so is that the other way round: fill in one.")
    return full
