"""Opening a file of rows, by its suffix."""

import gzip
import json
import mmap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from fmindex import limits
from fmindex.errors import InputError
from fmindex.ingest.extras import library
from fmindex.ingest.readers import delimited, numerals
from fmindex.ingest.readers.sheet import Block, Sheet

SUFFIXES = {".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".parquet", ".npy", ".npz"}
ROWS_AT_ONCE = 2048
NUMBERS_AT_ONCE = 1 << 21


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(
    path: Path,
    header: bool | None = None,
    point: str | None = None,
    named: Collection[str] = (),
    strings: bool = False,
) -> Iterator[Sheet]:
    """With `strings`, or if it has no numbers, each line of a .txt file is one cell."""
    suffix = suffix_of(path)
    if point not in (None, ".", ","):
        raise InputError(f"The decimal mark is {point!r}: give . or ,")
    if suffix == ".parquet":
        with library("pyarrow.parquet", "parquet").ParquetFile(path) as file:
            yield Sheet(file.schema_arrow.names, _parquet(file))
    elif suffix == ".npy":
        yield of_arrays(None, [np.load(path, mmap_mode="r")])
    elif suffix == ".npz":
        with np.load(path) as arrays:
            if sum(part.file_size for part in arrays.zip.infolist()) > 1e6 * limits.UNPACKED_MB:
                raise InputError(
                    f"It unpacks to over {limits.UNPACKED_MB:,} MB: save it as .npy, which has no limit."
                )
            yield of_arrays(list(arrays), list(arrays.values()))
    elif suffix in (".xls", ".xlsx", ".ods", ".json"):
        raise InputError(f"{suffix} files are not read: save it as CSV, JSON Lines, Parquet or .npy.")
    else:
        open_text: Any = gzip.open if path.suffix.lower() == ".gz" else open
        try:
            with open_text(path, "rt", encoding="utf-8-sig", newline="") as file:
                yield _of_text(_lines(file), suffix, header, point, named, strings)
        except UnicodeDecodeError:
            raise InputError('It is not in UTF-8: save it so, as with Excel\'s "CSV UTF-8".') from None


def of_arrays(names: list[str] | None, arrays: list[Any]) -> Sheet:
    if len({array.shape[:1] for array in arrays}) != 1 or not arrays[0].ndim:
        raise InputError("Its arrays are not all of one length: save the one to index by itself, as .npy.")
    if arrays[0].dtype.names:
        names, arrays = list(arrays[0].dtype.names), [arrays[0][name] for name in arrays[0].dtype.names]
    size, count = NUMBERS_AT_ONCE // (sum(array[:1].size for array in arrays) + 32) + 1, len(arrays[0])

    def block(start: int) -> Block:
        parts = [array[start : start + size] for array in arrays]
        columns = [np.array(part.reshape(len(part), -1) if part.ndim > 2 else part) for part in parts]
        for array in arrays:
            if isinstance(array.base, mmap.mmap) and getattr(array, "mode", None) == "r":
                array.base.madvise(mmap.MADV_DONTNEED)  # or all of a mapped file would count as our memory
        return Block([*range(start + 1, start + len(parts[0]) + 1)], columns)

    return Sheet(names, map(block, range(0, count, size)))


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(limits.LINE + 1), ""), 1):
        if len(line) > limits.LINE:
            raise InputError(
                f"Line {number} has over {limits.LINE:,} characters: put each row on a line of its own."
            )
        yield line


def _of_text(
    file: Iterator[str],
    suffix: str,
    header: bool | None,
    point: str | None,
    named: Collection[str],
    strings: bool,
) -> Sheet:
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(file)
    start = list(islice(file, delimited.HEAD_LINES))
    words = " ".join(start[len(start) // 2 :]).replace(";", " ").replace(",", " ").split()[:1000]
    if suffix != ".txt" or named or not (strings or 2 * sum(map(numerals.is_number, words)) <= len(words)):
        return delimited.read(chain(start, file), header, point, named)
    lines = ((place, line.rstrip("\r\n")) for place, line in enumerate(chain(start, file), 1) if line.strip())
    blocks = (Block(places, [cells]) for places, cells in _in_batches(islice(lines, bool(header), None)))
    return Sheet(None, blocks, ".")


def _json_lines(file: Iterator[str]) -> Sheet:
    """The first lines show the columns."""
    batches = _in_batches((place, _parsed(line, place)) for place, line in enumerate(file, 1) if line.strip())
    start = list(islice(batches, 1))
    names = [*{name: None for _, rows in start for row in rows if isinstance(row, dict) for name in row}]

    def block(places: list[int], rows: list[Any]) -> Block:
        for place, row in zip(places, rows, strict=True):
            if isinstance(row, dict) != bool(names):
                raise InputError(f"Line {place} is unlike the others: give objects on all lines, or on none.")
        return Block(places, [[row.get(name) for row in rows] for name in names] or [rows])

    return Sheet(names or None, (block(*batch) for batch in chain(start, batches)))


def _parsed(line: str, place: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {place} is no JSON ({error.msg}): put each row on a line of its own."
        ) from None


def _in_batches(lines: Iterator[tuple[int, Any]]) -> Iterator[tuple[list[int], list[Any]]]:
    while batch := list(islice(lines, ROWS_AT_ONCE)):
        yield [place for place, _ in batch], [row for _, row in batch]


def _parquet(file: Any) -> Iterator[Block]:
    done = 0
    for batch in file.iter_batches(ROWS_AT_ONCE):
        columns = [
            column.to_pylist() if column.null_count else column.to_numpy(zero_copy_only=False)
            for column in batch.columns
        ]
        yield Block([*range(done + 1, done + len(batch) + 1)], columns)
        done += len(batch)
