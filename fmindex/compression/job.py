"""`fmindex.compress`."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Engine

from fmindex.compression import plan
from fmindex.compression.plan import ErrorCounts, Survey
from fmindex.compression.source import Source
from fmindex.errors import InputError
from fmindex.ingest.readers.sheet import Reading
from fmindex.progress import Progress, silent
from fmindex.spool import Spool
from fmindex.store import transactions
from fmindex.store.datasets import matrices
from fmindex.store.datasets.matrices import Block
from fmindex.store.session import translate_errors

# What PostgreSQL adds: a share for tuples and part-filled pages, bytes for each column, and bytes in all.
OVERHEAD, COLUMN_BYTES, FIXED_BYTES = 1.2, 90, 56_000
MAP_BYTES = 32_768  # what a later VACUUM may add
CACHED_CELLS = 100_000
UNITS = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


class Compressed(NamedTuple):
    """Bytes are PostgreSQL's count. `relative_error` is the root mean square over the cells' deviation."""

    rows: int
    columns: int
    concepts: int
    kept_cells: int
    bytes: int
    label_bytes: int
    mean_error: float
    worst_error: float
    relative_error: float

    @property
    def share(self) -> float:
        """Of the space that 8 bytes a cell take."""
        return self.bytes / (8 * self.rows * self.columns)


def compress(
    engine: Engine,
    name: str,
    matrix: Any,
    *,
    energy: float | None = None,
    space: str | int | None = None,
    max_error: float | None = None,
    replace: bool = False,
    columns: Sequence[str] = (),
    label: Sequence[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quotes: bool | None = None,
    progress: Progress | None = None,
) -> Compressed:
    """Store an array, or a file of numbers, as its first concepts and its worst cells, for `Matrix`.

    Give one of: the share of the `energy` to keep; the `space` to use, in bytes or like "20MB" or "2.5%";
    or the `max_error` of any cell. The other options say how to read a file, as for `add`.
    """
    _check(engine, energy, space, max_error)
    with translate_errors(f'compress "{name}"'), transactions.transaction(engine) as connection:
        matrices.require_free(connection, name, replace)
    columns, label = ([it] if isinstance(it, str) else it for it in (columns, label))
    how = Reading(columns, label, header, decimal, encoding, separator, quotes)
    with Spool() as spool:
        job = CompressionJob(name, Source(matrix, how, spool), progress or silent)
        with translate_errors(f'compress "{name}"'), transactions.transaction(engine) as connection:
            matrices.require_free(connection, name, replace)
            if space is not None:
                return job.write_within(connection, _bytes(space, 8 * job.survey.rows * job.survey.columns))
            if max_error is not None:
                return job.write(connection, *job.survey.for_error(max_error), max_error)
            return job.write(connection, len(job.survey.concepts.first(float(energy or 1)).axes), 0, math.inf)


class CompressionJob:
    def __init__(self, name: str, source: Source, progress: Progress) -> None:
        self._name, self._source, self._progress, self._rows = name, source, progress, 0
        self.survey: Survey = plan.survey(self._pass("Reading"))
        self._rows = self.survey.rows

    def write_within(self, connection: Connection, budget: float) -> Compressed:
        """Only PostgreSQL knows the size. If that is over the budget write less, and if well under, more."""
        allowed = budget - min(MAP_BYTES, 0.03 * budget)
        room = (allowed - FIXED_BYTES - COLUMN_BYTES * self.survey.columns) / OVERHEAD
        counts: dict[int, ErrorCounts] = {}
        for tries in count(1):
            concepts, cells = self.survey.for_space(max(room, 0))
            if concepts not in counts:
                axes = self._axes(concepts)
                counts = {
                    concepts: ErrorCounts(plan.approximated(it, axes)[2] for it in self._pass("Measuring"))
                }
            with connection.begin_nested() as attempt:
                done = self.write(connection, concepts, cells, counts[concepts].passed_by(cells))
                is_meagre = tries == 1 and done.bytes < 0.9 * allowed and done.worst_error > 0
                if done.bytes <= allowed and not is_meagre and (room > 0 or not done.worst_error):
                    return done
                attempt.rollback()
            if room <= 0 and not is_meagre:
                break
            change = (allowed - done.bytes) / OVERHEAD
            room = max(room, 0) + (0.9 * change if is_meagre else min(change, -8192) * max(tries - 1, 1))
        raise InputError(f"{budget:,.0f} bytes are too few for this matrix and its tables: give more space.")

    def write(self, connection: Connection, concepts: int, cells: float, most: float) -> Compressed:
        """Keep the cells that are off by more than `most`, of which there are about so many."""
        rows, columns, axes = self.survey.rows, self.survey.columns, self._axes(concepts)
        in_block = matrices.rows_in_block(
            self.survey.bytes_for(concepts, min(cells, rows * columns)) / rows, columns
        )
        totals, kept, errors = np.zeros(columns), 0, np.zeros(3)

        def blocks() -> Iterator[Block]:
            nonlocal kept
            for numbers in _in_multiples(self._pass("Storing"), in_block):
                weights, given, off = plan.approximated(numbers, axes)
                places = np.flatnonzero(off > most)
                exact = given.flat[places] = numbers.flat[places]
                totals[:] += given.sum(axis=0)
                off.flat[places] = 0
                errors[:] = errors[0] + off.sum(), errors[1] + np.vdot(off, off), max(errors[2], off.max())
                kept += len(places)
                starts = range(0, len(numbers), in_block)
                edges = places.searchsorted(np.array([*starts, len(numbers)]) * columns).tolist()
                for row, first, end in zip(starts, edges, edges[1:], strict=False):
                    yield Block(
                        weights[row : row + in_block].ravel(),
                        places[first:end] - row * columns,
                        exact[first:end],
                    )

        matrices.create(connection, self._name)
        matrices.write_blocks(connection, self._name, blocks())
        matrices.write_columns(connection, self._name, totals, axes, self._source.columns)
        matrices.write_labels(connection, self._name, self._source.labels())
        sizes = matrices.finish(connection, self._name, rows, columns, concepts, in_block)
        mean, mean_square = (errors[:2] / (rows * columns)).tolist()
        relative = math.sqrt(mean_square) / (self.survey.deviation or 1)
        return Compressed(rows, columns, concepts, kept, *sizes, mean, float(errors[2]), relative)

    def _axes(self, concepts: int) -> NDArray[np.float32]:
        return self.survey.concepts.axes[:concepts].astype(np.float32)

    def _pass(self, stage: str) -> Iterator[NDArray[Any]]:
        done = 0
        for block in self._source.blocks():
            yield block
            done += len(block)
            self._progress(stage, done, self._rows or 2 * done)
        self._progress(stage, done, done)
        if self._rows not in (0, done):
            raise InputError("The matrix changed while it was read: compress it again.")


def _in_multiples(blocks: Iterator[NDArray[Any]], rows: int) -> Iterator[NDArray[Any]]:
    """Each but the last has a multiple of so many rows, and each fits in the processor's cache."""
    rest = None
    for block in blocks:
        block = block if rest is None else np.concatenate([rest, block])
        whole, step = len(block) // rows * rows, rows * (CACHED_CELLS // (rows * block.shape[1]) + 1)
        yield from (block[start : min(start + step, whole)] for start in range(0, whole, step))
        rest = block[whole:] if whole < len(block) else None
    if rest is not None:
        yield rest


def _check(engine: Engine, energy: float | None, space: str | int | None, max_error: float | None) -> None:
    if not isinstance(engine, Engine):
        raise InputError("compress runs a transaction of its own: pass the Engine, not a connection.")
    if sum(goal is not None for goal in (energy, space, max_error)) != 1:
        raise InputError("Give one of the energy to keep, the space to use, or the maximum error.")
    if energy is not None and not 0 < energy <= 1:
        raise InputError(f"The energy is {energy}: give a share above 0 and up to 1, such as 0.99.")
    if max_error is not None and not max_error >= 0:
        raise InputError(f"The maximum error is {max_error}: give a number, 0 or more.")
    if space is not None:
        _bytes(space, 1)


def _bytes(space: str | int, whole: int) -> float:
    found = re.fullmatch(
        r"(\d+\.?\d*) *(%|[kmg]i?b|b)", f"{space} b" if isinstance(space, int) else str(space).strip().lower()
    )
    if not found:
        raise InputError(f"Cannot read the space {space!r}: write it like 2.5%, 800kB or 20MB.")
    return float(found[1]) * (whole / 100 if found[2] == "%" else UNITS[found[2]])
