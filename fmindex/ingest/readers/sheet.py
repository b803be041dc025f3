"""What every file of rows is read into, and the options that say how."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fmindex.errors import InputError
from fmindex.ingest.readers.numerals import DecimalMark

type Form = Literal["vector", "place", "text", "bits", "set", "object"]  # of a value

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Reading:
    """How to read a table. What is left out is found from the file, or else asked for."""

    columns: Sequence[str] = ()
    label: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is {self.decimal!r}: give . or ,")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"The separator is {self.separator!r}: give one character, tab or space.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}: give one like utf-8, cp1252 or utf-16."
            ) from None

    @property
    def delimiter(self) -> str | None:
        """The separator as a character."""
        return SEPARATOR_NAMES.get(self.separator or "", self.separator)


class Block(NamedTuple):
    """Some rows. A column is a list of cells, or an array with a number or an array for each row."""

    places: list[int]  # lines of a text file, and else row numbers, from 1
    columns: list[Any]


class Sheet(NamedTuple):
    names: list[str] | None  # None without a header
    blocks: Iterator[Block]
    mark: DecimalMark | None = None  # only for delimited text, where every cell is a string
    first_place: int | None = None  # of the line after the header, which may be empty


class Batch(NamedTuple):
    """Some rows, once their values are found."""

    places: Sequence[int]
    labels: Sequence[str | None]
    values: Any  # a list, or an array with a row for each
