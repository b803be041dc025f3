"""Turning a column's cells into values."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.readers import numerals
from fmindex.metrics.bits import as_bits
from fmindex.metrics.vector import parse_vector

Holds = Literal["numbers", "lists", "text"]
JUDGED_CELLS = 100


class Column(NamedTuple):
    """Some rows of one column."""

    name: str
    cells: Any
    places: list[int]
    point: str | None  # as for a Sheet

    def holds(self) -> Holds:
        """What most of its first cells do."""
        kinds = Counter(self._kind(cell) for cell in self.cells[:JUDGED_CELLS] if not self._is_missing(cell))
        return kinds.most_common(1)[0][0] if kinds else "numbers"

    def is_empty(self) -> bool:
        return all(map(self._is_missing, self.cells))

    def is_flags(self) -> bool:
        """Whether it is a matrix of 0s and 1s."""
        return (
            isinstance(self.cells, np.ndarray)
            and self.cells.ndim == 2
            and np.isin(self.cells, (0, 1)).all().item()
        )

    def numbers(self) -> NDArray[Any]:
        """NaN for an empty cell."""
        if isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "biuf":
            return self.cells
        if self.point != ",":
            with suppress(TypeError, ValueError):
                if (numbers := np.array(self.cells, float)).ndim == 1:
                    return numbers
        return np.array(self._each(self._number, "no number"), float)

    def vectors(self) -> Any:
        if isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "biuf":
            return self.cells
        return self._each(_vector, "no list of numbers")

    def texts(self) -> list[str | None]:
        return self._each(_text, "no text that PostgreSQL can hold")

    def sets(self) -> list[Any]:
        return self._each(_members, "no list of whole numbers or strings")

    def bits(self, base: int) -> list[Any]:
        """Text is in this base. Decimal numbers are hashes of 64 bits."""

        def read(cell: Any) -> Any:
            if not isinstance(cell, str):
                return as_bits(cell, "hamming")
            digits = cell.strip().lower().removeprefix("0x").removeprefix("\\x")
            if base == 10:
                return as_bits(int(digits), "hamming")
            return as_bits(
                [int(bit) for bit in f"{int(digits, base):0{len(digits) * (4 if base == 16 else 1)}b}"],
                "hamming",
            )

        return self._each(read, f"no hash in base {base}")

    def base(self) -> int:
        """That of the hashes in this column. Bits and hex have a fixed width, and decimals do not."""
        texts = [cell.strip() for cell in self.cells[:JUDGED_CELLS] if isinstance(cell, str) and cell.strip()]
        widths = set(map(len, texts))
        if len(widths) == 1 and set("".join(texts)) <= set("01") and widths != {16}:
            return 2
        return 10 if all(text.lstrip("-").isdigit() for text in texts) and not widths <= {16, 32, 64} else 16

    def _each(self, read: Callable[[Any], Any], fault: str) -> list[Any]:
        values = []
        for place, cell in zip(self.places, self.cells, strict=True):
            try:
                values.append(None if self._is_missing(cell) else read(cell))
            except TypeError, ValueError:
                raise InputError(
                    f"{'Line' if self.point else 'Row'} {place} has {cell!r:.60} in the column {self.name}, "
                    f"which is {fault}: mend it, or choose others with --columns."
                ) from None
        return values

    def _is_missing(self, cell: Any) -> bool:
        return cell is None or (self.point is not None and not cell.strip())

    def _kind(self, cell: Any) -> Holds:
        if self.point is not None:
            listed = cell.strip()[0] + cell.strip()[-1] in ("[]", "{}")
            return "lists" if listed else "text" if numerals.number(cell, self.point) is None else "numbers"
        if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
            return "lists"
        return "numbers" if isinstance(cell, Real | Decimal | np.bool_) else "text"

    def _number(self, cell: Any) -> float:
        found = numerals.number(cell, self.point or ".") if isinstance(cell, str) else cell
        return float(found)  # type: ignore[arg-type]


def _vector(cell: Any) -> NDArray[Any]:
    vector = np.asarray(parse_vector(cell) if isinstance(cell, str) else cell)
    if not vector.ndim or vector.dtype.kind not in "biufO":
        raise ValueError
    return (vector.astype(float) if vector.dtype == object else vector).ravel()


def _text(cell: Any) -> str:
    text = str(cell)
    if "\0" in text:
        raise ValueError
    return text.encode().decode()


def _members(cell: Any) -> list[str]:
    members = json.loads(cell.strip().replace("{", "[", 1)[:-1] + "]") if isinstance(cell, str) else cell
    if not all(isinstance(member, str | Integral) for member in members):
        raise ValueError
    return [*map(_text, members)]
