"""Whole matrices in files: of numbers with labels, sparse, or of distances."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.readers import formats, numerals
from fmindex.ingest.readers.cells import Column
from fmindex.ingest.readers.rows import Chosen, Form
from fmindex.ingest.readers.sheet import Batch
from fmindex.ingest.recipe import why_unreadable
from fmindex.mapping.base import Floats


class Reading(NamedTuple):
    """How to read a table, as for `add`."""

    columns: Sequence[str] = ()
    label: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None


class Labelled(NamedTuple):
    values: Any
    rows: list[str]
    columns: list[str]
    form: Form = "vector"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{path}: {why_unreadable(error)}") from error


def batches(path: Path, how: Reading, form: Form | None) -> Iterator[tuple[Chosen, Batch]]:
    """Vectors come as one array a batch, and have no gaps."""
    with (
        reading(path),
        formats.opened(path, how.header, how.decimal, (*how.columns, *how.label), form == "text") as sheet,
    ):
        chosen, width = Chosen(sheet, form, how.columns, how.label, ragged=False), None
        chosen.tell()
        for batch in chosen.batches():
            if chosen.form in ("vector", "place"):
                batch = batch._replace(values=without_gaps(batch, width, chosen.headings))
                width = batch.values.shape[1]
            yield chosen, batch


def without_gaps(batch: Batch, width: int | None, headings: Sequence[str]) -> Any:
    lengths = [
        0 if row is None else len(row)
        for row in (batch.values[:1] if isinstance(batch.values, np.ndarray) else batch.values)
    ]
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
    rows = [label or str(number) for number, label in enumerate(labels)]
    if chosen.form not in ("vector", "place"):
        values = [value for _, batch in parts for value in batch.values]
        for _, batch in parts:
            for place in (
                place for place, value in zip(batch.places, batch.values, strict=True) if value is None
            ):
                raise InputError(f"{path}: Row {place} has no value: fill it in, or leave the row out.")
        return Labelled(
            values, [it or str(value) for it, value in zip(labels, values, strict=True)], [], chosen.form
        )
    numbers = np.concatenate([batch.values for _, batch in parts])
    return Labelled(numbers, rows, column_names(chosen, numbers.shape[1]), chosen.form)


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
    return Labelled(matrix, *([*map(str, range(side))] for side in matrix.shape))  # type: ignore[arg-type]


def distances(path: Path, decimal: str | None) -> Labelled:
    """A square matrix, with NaN in the cells that a triangular one leaves out."""
    with reading(path), formats.opened(path, False, decimal, ["any"]) as sheet:
        blocks = list(sheet.blocks)
        if not blocks:
            raise InputError("It has no rows: give a matrix of distances.")
        if isinstance(blocks[0].columns[0], np.ndarray) and blocks[0].columns[0].ndim == 2:
            return _squared(np.concatenate([block.columns[0] for block in blocks]).astype(float), [], [])
        places = [place for block in blocks for place in block.places]
        columns = [
            [
                cell
                for it in blocks
                for cell in (it.columns[place] if place < len(it.columns) else [""] * len(it.places))
            ]
            for place in range(max(len(block.columns) for block in blocks))
        ]
        top, side = [str(column[0]).strip() for column in columns], [str(cell).strip() for cell in columns[0]]
        has_header = sheet.point is not None and (
            any(map(_is_text, top[1:]))
            or (top[1:] == side[1:] and top[0] != "0" and not numerals.is_number(top[0]))
        )
        has_labels = any(map(_is_text, side[has_header:])) or (has_header and top[1:] == side[1:])
        numbers = [
            Column(str(place + 1), cells[has_header:], places[has_header:], sheet.point).numbers()
            for place, cells in enumerate(columns)
            if place or not has_labels
        ]
        matrix = np.array(numbers, float).reshape(len(numbers), len(places) - has_header).T
        names = [name for name in (top if has_header else sheet.names or ()) if name][-matrix.shape[0] :]
        return _squared(matrix, side[has_header:] if has_labels else [], names)


def _is_text(cell: str) -> bool:
    return numerals.number(cell, ".") is None and numerals.number(cell, ",") is None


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
    if (filled == np.arange(count, 0, -1)).all() and (
        square[:, 0] == 0
    ).all():  # an upper triangle, moved to the left
        square = np.array([np.roll(row, shift) for shift, row in enumerate(square)])
    if rows != columns and sorted(rows) == sorted(columns) and len(set(rows)) == count:
        square = square[:, [*map(columns.index, rows)]]
    return Labelled(square, labels, labels)
