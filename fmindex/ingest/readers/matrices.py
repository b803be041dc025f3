"""Whole matrices in files: of numbers with labels, sparse, or of distances."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.encoders.text import cleaned
from fmindex.ingest.readers import formats, numerals
from fmindex.ingest.readers.cells import Column
from fmindex.ingest.readers.rows import Chosen
from fmindex.ingest.readers.sheet import Batch, Block, Form, Reading
from fmindex.ingest.recipe import why_unreadable
from fmindex.mapping.base import Floats


class Labelled(NamedTuple):
    values: Any
    rows: list[str]  # a row with no label goes by its number, or by its text
    columns: list[str]
    form: Form = "vector"
    labels: Sequence[str | None] = ()  # as the file has them


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{path}: {why_unreadable(error)}") from error


def batches(path: Path, how: Reading, form: Form | None) -> Iterator[tuple[Chosen, Batch]]:
    """Vectors come as one array a batch, and have no gaps."""
    with reading(path), formats.opened(path, how, form) as sheet:
        chosen, width = Chosen(sheet, how, form), None
        chosen.tell()
        for batch in chosen.batches():
            if chosen.form in ("vector", "place"):
                batch = batch._replace(values=without_gaps(batch, width, chosen.headings))
                width = batch.values.shape[1]
            yield chosen, batch


def without_gaps(batch: Batch, width: int | None, headings: Sequence[str]) -> Any:
    rows = batch.values[:1] if isinstance(batch.values, np.ndarray) else batch.values
    lengths = [0 if row is None else len(row) for row in rows]
    width = width or lengths[0]
    for place, length in zip(batch.places, lengths, strict=False):
        if length != width or not length:
            raise InputError(
                f"Row {place} has {length} numbers, and the first has {width}: give each row as many."
            )
    numbers = np.asarray(batch.values)
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0]
        name = repr(headings[column]) if len(headings) == width else column + 1
        raise InputError(
            f"Row {batch.places[row]} has no finite number in the column {name}: "
            "fill it in, or leave the row out."
        )
    return numbers


def table(path: Path, how: Reading, form: Form | None) -> Labelled:
    parts = list(batches(path, how, form))
    chosen, labels = parts[0][0], [label for _, batch in parts for label in batch.labels]
    if chosen.form in ("vector", "place"):
        numbers = np.concatenate([batch.values for _, batch in parts])
        # Among labels, a bare number would pass for one.
        unlabelled = "(row {})" if any(labels) else "{}"
        rows = [label or unlabelled.format(number) for number, label in enumerate(labels)]
        return Labelled(numbers, rows, column_names(chosen, numbers.shape[1]), chosen.form, labels)
    values = []
    for _, batch in parts:
        for place, value in zip(batch.places, batch.values, strict=True):
            if value is None:
                raise InputError(f"{path}: Row {place} has no value: fill it in, or leave the row out.")
            values.append(value)
    rows = [label or str(value) for label, value in zip(labels, values, strict=True)]
    return Labelled(values, rows, [], chosen.form, labels)


def column_names(chosen: Chosen, width: int) -> list[str]:
    return chosen.headings if len(chosen.headings) == width else [*map(str, range(width))]


def dense_or_sparse(path: Path, how: Reading) -> Labelled:
    """Sparse ones are in Matrix Market's format, or as SciPy's `save_npz` writes them."""
    from scipy import io, sparse

    matrix: Any = None
    with reading(path):
        if formats.suffix_of(path) == ".mtx":
            matrix = io.mmread(path, spmatrix=False)
        elif path.suffix.lower() == ".npz":
            with np.load(path) as arrays:
                matrix = sparse.load_npz(path) if {"format", "shape", "data"} <= set(arrays) else None
    if matrix is None:
        return table(path, how, "vector")
    matrix = sparse.csr_array(matrix)
    if not (matrix.nnz and np.isfinite(matrix.data).all()):
        raise InputError(f"{path}: It has no numbers, or one that is not finite: mend it.")
    rows, columns = ([*map(str, range(side))] for side in matrix.shape)
    return Labelled(matrix, rows, columns)


def distances(path: Path, how: Reading) -> Labelled:
    """A square matrix, with NaN in the cells that a triangular one leaves out."""
    if how.columns or how.label:
        raise InputError("A matrix of distances is read whole: leave out --columns and --label.")
    with reading(path), formats.opened(path, replace(how, header=False), "vector") as sheet:
        blocks = list(sheet.blocks)
        if not blocks:
            raise InputError("It has no rows: give a matrix of distances.")
        if isinstance(blocks[0].columns[0], np.ndarray) and blocks[0].columns[0].ndim == 2:
            return _squared(np.concatenate([block.columns[0] for block in blocks]).astype(float), [], [])
        places = [place for block in blocks for place in block.places]
        columns = _whole_columns(blocks)
        top = [cleaned(str(column[0])) for column in columns]
        side = [cleaned(str(cell)) for cell in columns[0]]
        has_header = sheet.mark is not None and (_is_header(top, side) if how.header is None else how.header)
        has_labels = any(map(_is_text, side[has_header:])) or (has_header and top[1:] == side[1:])
        body = [
            Column(position, None, columns[position][has_header:], places[has_header:], sheet.mark)
            for position in range(has_labels, len(columns))
        ]
        if sheet.mark:
            sheet.mark.settle(column.cells for column in body)
        numbers = [column.numbers() for column in body]
        matrix = np.array(numbers, float).reshape(len(numbers), len(places) - has_header).T
        names = [name for name in (top if has_header else sheet.names or ()) if name][-matrix.shape[0] :]
        return _squared(matrix, side[has_header:] if has_labels else [], names)


def _whole_columns(blocks: list[Block]) -> list[list[Any]]:
    columns: list[list[Any]] = [[] for _ in range(max(len(block.columns) for block in blocks))]
    for block in blocks:
        for whole, part in zip_longest(columns, block.columns, fillvalue=[""] * len(block.places)):
            whole.extend(part)
    return columns


def _is_header(top: list[str], side: list[str]) -> bool:
    """Labels that are numbers show by standing both on top and at the side, around a corner that is none."""
    return any(map(_is_text, top[1:])) or (top[1:] == side[1:] and not numerals.is_number(top[0]))


def _is_text(cell: str) -> bool:
    return not (numerals.is_number(cell) or numerals.is_missing(cell))


def _squared(matrix: Floats, rows: list[str], columns: list[str]) -> Labelled:
    count, width = matrix.shape
    if not matrix.size:
        raise InputError("It has no numbers: give a matrix of distances.")
    labels = rows or (columns if len(columns) == count else [*map(str, range(count))])
    filled = (~np.isnan(matrix)).sum(axis=1)
    if width > count:
        raise InputError(
            f"It has {count} rows, but a column {width}, in row {labels[filled.argmax()]!r}: "
            "give a square matrix."
        )
    if width < count - (not filled[0]):
        raise InputError(
            f"It has {count} rows, but row {labels[-1]!r} ends at column {width}: give a square matrix."
        )
    square = np.pad(matrix, ((0, 0), (0, count - width)), constant_values=np.nan)
    is_upper_triangle_moved_left = (filled == np.arange(count, 0, -1)).all() and (square[:, 0] == 0).all()
    if is_upper_triangle_moved_left:
        square = np.array([np.roll(row, shift) for shift, row in enumerate(square)])
    if rows != columns and sorted(rows) == sorted(columns) and len(set(rows)) == count:
        square = square[:, [*map(columns.index, rows)]]
    return Labelled(square, labels, labels)
