"""A matrix that can be gone through several times."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.readers import formats, matrices
from fmindex.ingest.readers.sheet import Batch, Reading
from fmindex.spool import Spool


class Source:
    """Text and Parquet are parsed once, into the spool."""

    def __init__(self, given: Any, how: Reading, spool: Spool) -> None:
        self.columns: list[str] = []
        self._given, self._how, self._spool = given, how, spool
        self._is_file = isinstance(given, str | os.PathLike)
        self._numbers: list[int] = []
        self._labels: list[int] = []
        self._is_read = False

    def blocks(self) -> Iterator[NDArray[Any]]:
        if self._numbers:
            yield from map(self._spool.get, self._numbers)
            return
        spools = self._is_file and formats.suffix_of(Path(self._given)) != ".npy"
        for batch in self._batches():
            if spools:
                self._numbers.append(self._spool.put(batch.values))
            if not self._is_read:
                self._labels.append(self._spool.put(batch.labels))
            yield batch.values
        self._is_read = True

    def labels(self) -> Iterator[str | None]:
        return (label for place in self._labels for label in self._spool.get(place))

    def _batches(self) -> Iterator[Batch]:
        if self._is_file:
            for chosen, batch in matrices.batches(Path(self._given), self._how, "vector"):
                self.columns = matrices.column_names(chosen, batch.values.shape[1])
                yield batch
            return
        array = np.asanyarray(self._given)
        if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size:
            raise InputError(
                "The matrix is no two-dimensional array of numbers: pass one, or the path of a file."
            )
        self.columns = [*map(str, range(array.shape[1]))]
        for places, (numbers,) in formats.of_arrays(None, [array]).blocks:
            batch = Batch(places, [None] * len(places), numbers)
            yield batch._replace(values=matrices.without_gaps(batch, None, ()))
