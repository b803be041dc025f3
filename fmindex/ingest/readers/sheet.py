"""What every file of rows is read into."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# Names of columns that tell rows apart, even where they hold numbers.
LABEL_NAMES = {"", "id", "key", "index", "unnamed: 0", "name", "label", "class", "target", "category"}
TIME_NAMES = {"t", "time", "timestamp", "date", "datetime", "seconds"}
LATITUDES, LONGITUDES = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


class Block(NamedTuple):
    """Some rows. A column is a list of cells, or an array with a number or a vector for each row."""

    places: list[int]  # lines of a text file, and else row numbers, from 1
    columns: list[Any]


class Sheet(NamedTuple):
    names: list[str] | None  # None without a header
    blocks: Iterator[Block]
    point: str | None = None  # the decimal mark, where all cells are text


class Batch(NamedTuple):
    """Some rows, once their values are found."""

    places: Sequence[int]
    labels: Sequence[str | None]
    values: Any  # a list, or an array with a row for each
