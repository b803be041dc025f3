"""Reading a sheet's values and labels, once its columns are chosen."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.readers import choice, names
from fmindex.ingest.readers.cells import Column
from fmindex.ingest.readers.sheet import Batch, Block, Form, Reading, Sheet
from fmindex.metrics.bits import as_bits


class Chosen:
    """A sheet's rows. Its first block shows which columns hold the values, and in what form."""

    def __init__(self, sheet: Sheet, how: Reading, form: Form | None, is_series: bool = False) -> None:
        first = next(sheet.blocks, None)
        if first is None:
            raise InputError("It has no rows: leave it out.")
        self.sheet = sheet
        self._blocks = chain([first], sheet.blocks)
        self._require_no_extra_cells(first)
        self._width = max(len(first.columns), len(sheet.names or ()))
        columns = [self.column(first, position) for position in range(self._width)]
        self.form, self.values, self.labels, self._empty = choice.choose(columns, how, form, is_series)
        self.is_guessed = not how.columns
        taken = {column.position for column in self.values}
        self.others = [column for column in columns if column.position not in taken]
        # Without a header, later rows may be longer than the first ones.
        is_open_range = not how.columns or how.columns[-1].strip().endswith("-")
        self._takes_further_cells = is_open_range and not sheet.names

    @property
    def headings(self) -> list[str]:
        """The names of the values, as they were written."""
        return [column.heading or "" for column in self.values] if self.sheet.names else []

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the values, if they would find the same columns in another file."""
        counts = Counter(map(names.folded, self.sheet.names or ()))
        own = tuple(map(names.folded, self.headings))
        return own if all(name and counts[name] == 1 for name in own) else ()

    @property
    def is_listed(self) -> bool:
        """Whether each value is a list in one cell."""
        return self.values[0].holds == "lists"

    def tell(self) -> None:
        """Log what was chosen, where there was a choice."""
        if self.sheet.names or (self.sheet.mark and self.labels):
            labels = f", and labels from {_listed(self.labels)}" if self.labels else ""
            logging.getLogger("fmindex").info(
                "Values come from the columns %s%s.", _listed(self.values), labels
            )

    def blocks(self) -> Iterator[Block]:
        for block in self._blocks:
            self._require_no_extra_cells(block)
            for column in self._empty:
                if self.column(block, column.position).holds == "numbers":
                    raise InputError(
                        f"The column {column} is empty at first, and has numbers further down: "
                        "name the values with --columns."
                    )
            yield block

    def batches(self) -> Iterator[Batch]:
        """Arrays come flat."""
        for block in self.blocks():
            values = self.values_of(block)
            if self.form in ("vector", "place"):
                values = _flat(values)
            yield Batch(block.places, self.labels_of(block, self.labels), values)

    def labels_of(self, block: Block, labels: list[Column]) -> list[str | None]:
        if not labels:
            return [None] * len(block.places)
        return _joined([self.column(block, column.position).labels() for column in labels], ", ")

    def values_of(self, block: Block) -> Any:
        """Arrays keep their shape."""
        positions = [column.position for column in self.values]
        if self._takes_further_cells:
            positions.extend(range(self._width, len(block.columns)))
        columns = [self.column(block, position) for position in positions]
        if self.form == "text":
            return _joined([column.texts() for column in columns], " ")
        if len(columns) > 1 and (self.is_listed or self.form == "set"):
            raise InputError(
                f"The columns {_listed(columns)} cannot make one value: pick one with --columns."
            )
        if self.form == "set":
            return columns[0].sets()
        if self.form == "bits" and len(columns) == 1 and not self.is_listed:
            return columns[0].hashes(self.values[0])
        vectors = columns[0].arrays() if self.is_listed else self._numbers(columns)
        if self.form == "bits":
            return [None if vector is None else as_bits(vector, "hamming") for vector in vectors]
        return vectors

    def column(self, block: Block, position: int) -> Column:
        headings = self.sheet.names or []
        heading = headings[position] if position < len(headings) else None
        cells = block.columns[position] if position < len(block.columns) else [""] * len(block.places)
        return Column(position, heading, cells, block.places, self.sheet.mark)

    def _numbers(self, columns: list[Column]) -> Any:
        if self.sheet.mark:
            self.sheet.mark.settle(column.cells for column in columns)
        return np.column_stack([column.numbers() for column in columns])

    def _require_no_extra_cells(self, block: Block) -> None:
        if self.sheet.names and len(block.columns) > len(self.sheet.names):
            line = next(place for place, cell in zip(block.places, block.columns[-1], strict=True) if cell)
            raise InputError(
                f"Line {line} has more cells than the header: quote the cells that hold a separator, "
                "or pass --separator."
            )


def _flat(arrays: Any) -> Any:
    if isinstance(arrays, np.ndarray):
        return arrays.reshape(len(arrays), -1)
    return [None if array is None else array.ravel() for array in arrays]


def _joined(columns: list[list[str | None]], joint: str) -> list[str | None]:
    """Each row's cells as one text, or None if it has none."""
    if len(columns) == 1:
        return columns[0]
    rows = ([cell for cell in row if cell is not None] for row in zip(*columns, strict=True))
    return [joint.join(cells) if cells else None for cells in rows]


def _listed(columns: list[Column]) -> str:
    shown = [*map(str, columns)]
    if len(shown) > 5:
        shown = [*shown[:3], "…", f"{shown[-1]} ({len(shown)} in all)"]
    return ", ".join(shown)
