"""Turning a column's cells into values."""

import json
import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.encoders.text import cleaned
from fmindex.ingest.readers import numerals
from fmindex.ingest.readers.numerals import DecimalMark
from fmindex.metrics.bits import Bits, as_bits
from fmindex.metrics.vector import parse_vector

type Holds = Literal["numbers", "lists", "text", "objects", "nothing"]

JUDGED_CELLS = 100
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True)
class Column:
    """Some rows of one column."""

    position: int  # from 0
    heading: str | None
    cells: Any
    places: list[int]
    mark: DecimalMark | None  # as for a Sheet

    def __str__(self) -> str:
        return repr(self.heading) if self.heading else str(self.position + 1)

    @cached_property
    def sample(self) -> list[Any]:
        """The first cells that hold something."""
        found = []
        for cell in self.cells:
            if not self._is_empty(cell) and not (self.mark and numerals.is_missing(cell)):
                found.append(cell)
                if len(found) == JUDGED_CELLS:
                    break
        return found

    @cached_property
    def holds(self) -> Holds:
        """What most cells of the sample are."""
        kinds = Counter(map(self._kind, self.sample))
        return kinds.most_common(1)[0][0] if kinds else "nothing"

    def is_flags(self) -> bool:
        """Whether it is an array with 0s and 1s for each row."""
        return self._is_numeric_array and self.cells.ndim > 1 and bool(np.isin(self.cells, (0, 1)).all())

    def numbers(self) -> NDArray[Any]:
        """An empty cell gives NaN."""
        if self._is_numeric_array and self.cells.ndim == 1:
            return np.asarray(self.cells)
        if self._point == ".":
            with suppress(TypeError, ValueError, OverflowError):
                if (numbers := np.array(self.cells, float)).ndim == 1:
                    return numbers
        return np.array(self._each(self._number, "no number"), float)

    def arrays(self) -> Any:
        """Each row's numbers, in the shape that they have."""
        if self._is_numeric_array and self.cells.ndim > 1:
            return self.cells
        return self._each(_array, "no list of numbers")

    def texts(self) -> list[str | None]:
        return self._each(_text, "no text that PostgreSQL can hold")

    def labels(self) -> list[str | None]:
        """Any cell can be a label."""
        return self._each(lambda cell: _text(str(cell)), "no text that PostgreSQL can hold")

    def sets(self) -> list[Any]:
        return self._each(_members, "no list of whole numbers or strings")

    def hashes(self, first: Column) -> list[Bits | None]:
        """Text is read in the notation of the column's `first` rows. Decimal numbers have 64 bits."""
        base, width = first.notation

        def read(cell: Any) -> Bits:
            if not isinstance(cell, str):
                return as_bits(cell, "hamming")
            digits = _digits(cell)
            if base == 10:
                return as_bits(int(digits), "hamming")
            # Python's hex() drops the zeros in front, so a few hashes in a column come out shorter.
            if base == 16 and width - 4 < len(digits) < width and not digits.startswith("0"):
                digits = digits.zfill(width)
            length = len(digits) * (4 if base == 16 else 1)
            return as_bits([int(bit) for bit in f"{int(digits, base):0{length}b}"], "hamming")

        return self._each(read, f"no hash in base {base}")

    @cached_property
    def notation(self) -> tuple[int, int]:
        """The base of the hashes, and their usual number of digits. Only decimals vary much in width."""
        texts = [cell.strip() for cell in self.sample if isinstance(cell, str)]
        widths = Counter(len(_digits(text)) for text in texts)
        usual_width = max(widths, key=lambda width: (widths[width], width), default=0)
        if len(widths) == 1 and set("".join(texts)) <= set("01") and usual_width != 16:
            return 2, usual_width
        if all(text.lstrip("-").isdigit() for text in texts) and not widths.keys() <= {16, 32, 64}:
            return 10, usual_width
        return 16, usual_width

    @property
    def _is_numeric_array(self) -> bool:
        return isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "biuf"

    @property
    def _point(self) -> str:
        return self.mark.point if self.mark else "."

    def _each(self, read: Callable[[Any], Any], fault: str) -> list[Any]:
        values = []
        for place, cell in zip(self.places, self.cells, strict=True):
            try:
                values.append(None if self._is_empty(cell) else read(cell))
            except TypeError, ValueError, OverflowError:
                raise InputError(
                    f"{'Line' if self.mark else 'Row'} {place} has {cell!r:.60} in the column {self}, "
                    f"which is {fault}: mend it, or choose others with --columns."
                ) from None
        return values

    def _is_empty(self, cell: Any) -> bool:
        if self.mark:
            return not cell.strip()
        return cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell))

    def _kind(self, cell: Any) -> Holds:
        if self.mark:
            text = cell.strip()
            if text[0] + text[-1] in ("[]", "{}"):
                return "lists"
            return "numbers" if numerals.is_number(text) else "text"
        if isinstance(cell, COLLECTIONS):
            return "lists"
        if isinstance(cell, Real | Decimal | np.bool_):
            return "numbers"
        return "text" if isinstance(cell, str | date | time | np.datetime64) else "objects"

    def _number(self, cell: Any) -> float:
        found: Any = numerals.number(cell, self._point) if isinstance(cell, str) else cell
        return float(found)


def _array(cell: Any) -> NDArray[Any]:
    if isinstance(cell, str):
        is_nested = cell.count("[") > 1
        cell = json.loads(cell) if is_nested else parse_vector(cell)
    elif hasattr(cell, "to_numpy"):  # such as pgvector's Vector
        cell = cell.to_numpy()
    array = np.asarray(cell)
    if not array.ndim or array.dtype.kind not in "biufO":
        raise ValueError
    return array.astype(float) if array.dtype == object else array


def _text(cell: Any) -> str:
    if isinstance(cell, (*COLLECTIONS, dict, bytes)):
        raise TypeError
    text = str(cell)
    if "\0" in text:
        raise ValueError
    text.encode()  # refuses half a surrogate pair
    return cleaned(text)


def _members(cell: Any) -> list[str]:
    members = json.loads(cell.strip().replace("{", "[", 1)[:-1] + "]") if isinstance(cell, str) else cell
    if not (isinstance(members, COLLECTIONS) and all(isinstance(it, str | Integral) for it in members)):
        raise ValueError
    return [*map(_text, members)]


def _digits(cell: str) -> str:
    return cell.strip().lower().removeprefix("0x").removeprefix("\\x")
