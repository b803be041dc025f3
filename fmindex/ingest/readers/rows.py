"""Finding the values and the labels among a sheet's columns."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.readers.cells import Column, Holds
from fmindex.ingest.readers.sheet import LABEL_NAMES, LATITUDES, LONGITUDES, TIME_NAMES, Batch, Block, Sheet
from fmindex.metrics.bits import as_bits

Form = Literal["vector", "place", "text", "bits", "set", "object"]  # of a value


class NoSuchColumn(InputError):
    pass


class Chosen:
    """A sheet's rows. Columns go by name in any case, or by numbers from 1, such as 2, 5-9 or 12-.

    Where they are not given, the values are the columns that suit the form, and the labels all that is left.
    An empty column suits only `ragged` rows.
    """

    def __init__(
        self, sheet: Sheet, form: Form | None, columns: Sequence[str], label: Sequence[str], ragged: bool
    ) -> None:
        first = next(sheet.blocks, None)
        if first is None:
            raise InputError("It has no rows: leave it out.")
        self._sheet, self._blocks = sheet, chain([first], sheet.blocks)
        self._width = max(len(first.columns), len(sheet.names or ()))
        self._names = [name.strip().lower() for name in sheet.names or ()]
        self._holds: list[Holds] = [self._column(first, place).holds() for place in range(self._width)]
        self._empty = (
            set()
            if ragged or not sheet.names
            else {it for it in range(self._width) if self._column(first, it).is_empty()}
        )
        self._label = [place for typed in label for place in self._find(typed)]
        self._values = [place for typed in columns for place in self._find(typed)]
        self.form = form or self._likely_form()
        if self.form == "set" and all(self._column(first, place).is_flags() for place in self._free("lists")):
            self.form = "bits"
        self._values = self._values or self._likely_values()
        self._open_ended = not (columns or sheet.names)
        if not label:
            rest = sorted(set(range(self._width)) - set(self._values))
            self._label = [it for it in rest if self._holds[it] == "text" or self._is_label(it)]
        self._base = self._column(first, self._values[0]).base() if self.form == "bits" else 0

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the values, if they find the same columns in another file."""
        names = [self._names[place] for place in self._values if place < len(self._names)]
        return tuple(names) if len(set(names) - {""}) == len(self._values) else ()

    @property
    def is_one_column(self) -> bool:
        return [self._holds[place] for place in self._values] == ["numbers"]

    @property
    def headings(self) -> list[str]:
        """The names of the values, as they were written."""
        return [self._sheet.names[place] for place in self._values] if self._sheet.names else []

    def tell(self) -> None:
        """Log what was chosen, where there was a choice."""

        def listed(places: list[int]) -> str:
            names = [self._name(place) for place in places]
            return ", ".join(
                names if len(names) < 6 else [*names[:3], "…", f"{names[-1]} ({len(names)} in all)"]
            )

        labels = f", and labels from {listed(self._label)}" if self._label else ""
        if self._sheet.names:
            logging.getLogger("fmindex").info(
                "Values come from the columns %s%s.", listed(self._values), labels
            )

    def batches(self) -> Iterator[Batch]:
        for block in self._blocks:
            beyond = range(self._width, len(block.columns))
            if self._sheet.names and len(block.columns) > len(self._sheet.names):
                line = next(
                    place for place, cell in zip(block.places, block.columns[-1], strict=True) if cell
                )
                raise InputError(
                    f"Line {line} has more cells than the header: quote the text that holds a separator."
                )
            columns = [
                self._column(block, place) for place in (*self._values, *(beyond if self._open_ended else ()))
            ]
            labels = (
                _joined([self._column(block, place) for place in self._label], ", ") if self._label else None
            )
            trimmed = [label and label.strip() for label in labels or [None] * len(block.places)]
            yield Batch(block.places, trimmed, self._read(columns))

    def _read(self, columns: list[Column]) -> Any:
        listed = self._holds[self._values[0]] == "lists"
        if self.form == "text":
            return _joined(columns, " ")
        if self.form == "set":
            return columns[0].sets()
        if self.form == "bits" and len(columns) == 1 and not listed:
            return columns[0].bits(self._base)
        vectors = (
            columns[0].vectors() if listed else np.column_stack([column.numbers() for column in columns])
        )
        return (
            [None if it is None else as_bits(it, "hamming") for it in vectors]
            if self.form == "bits"
            else vectors
        )

    def _column(self, block: Block, place: int) -> Column:
        cells = block.columns[place] if place < len(block.columns) else [""] * len(block.places)
        return Column(self._name(place), cells, block.places, self._sheet.point)

    def _name(self, place: int) -> str:
        names = self._sheet.names or ()
        return repr(names[place]) if place < len(names) else str(place + 1)

    def _find(self, typed: str) -> Sequence[int]:
        name = typed.strip().lower()
        if name in self._names:
            return [self._names.index(name)]
        if span := re.fullmatch(r"(\d+)(-)?(\d*)", name):
            first, last = int(span[1]), int(span[3] or (self._width if span[2] else span[1]))
            if 0 < first <= last <= self._width:
                return range(first - 1, last)
        raise NoSuchColumn(f'It has no column "{typed}": {self._choice()}')

    def _choice(self) -> str:
        names = self._sheet.names
        listed = (
            ", ".join(names[:12]) + ", …" * (len(names) > 12) if names else f"the numbers 1 to {self._width}"
        )
        return f"choose from {listed}, with --columns and --label."

    def _is_label(self, place: int) -> bool:
        return place < len(self._names) and self._names[place] in LABEL_NAMES | TIME_NAMES

    def _free(self, holds: Holds) -> list[int]:
        """The columns that hold this, and that may be values. Names of labels count against it."""
        places = [
            it
            for it in self._values or range(self._width)
            if self._holds[it] == holds and it not in self._label
        ]
        plain = [place for place in places if not (self._is_label(place) or place in self._empty)]
        return places if self._values or (holds != "numbers" and not plain) else plain

    def _coordinates(self) -> list[int]:
        found = (
            [it for it, name in enumerate(self._names) if name in names] for names in (LATITUDES, LONGITUDES)
        )
        latitude, longitude = found
        return latitude + longitude if len(latitude) == len(longitude) == 1 else []

    def _likely_form(self) -> Form:
        if self._coordinates() and set(self._values) in (set(), set(self._coordinates())):
            self._values = self._coordinates()
            return "place"
        return "vector" if self._free("lists") or self._free("numbers") else "text"

    def _likely_values(self) -> list[int]:
        lists, numbers, texts = self._free("lists"), self._free("numbers"), self._free("text")
        if self.form == "text":
            named = [place for place in texts if self._names[place : place + 1] == ["name"]]
            found = (named if all(map(self._is_label, texts)) else []) or texts or numbers
        elif self.form == "place":
            found = self._coordinates() or lists or numbers
        elif self.form == "bits":
            plain = [place for place in texts if not self._is_label(place)]
            found = lists or (numbers if len(numbers) > 1 else numbers + plain) or texts
        else:
            # Beside columns that are named by dates or numbers, any others describe the row.
            steps = [it for it in numbers if "".join(self._names[it : it + 1])[:1].isdigit()]
            found = lists or (steps if len(steps) > max(len(numbers) * 0.8, 3) else numbers)
        side_by_side = self.form != "text" and all(self._holds[place] == "numbers" for place in found)
        if not found or (len(found) > 1 and not side_by_side) or (self.form == "place" and len(found) > 2):
            raise InputError(
                f"{'Several columns' if found else 'No column'} could hold the {self.form} to index: "
                + self._choice()
            )
        return found


def _joined(columns: list[Column], joint: str) -> list[str | None]:
    rows = zip(*(column.texts() for column in columns), strict=True)
    return [
        joint.join(cell for cell in row if cell is not None) if row.count(None) < len(row) else None
        for row in rows
    ]
