"""Opening a file of rows by its suffix, or a data frame."""

import json
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex import limits
from fmindex.errors import InputError
from fmindex.ingest.extras import library
from fmindex.ingest.readers import delimited, lines
from fmindex.ingest.readers.sheet import Block, Form, Reading, Sheet

ROWS_AT_ONCE = 2048
NUMBERS_AT_ONCE = 1 << 21


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path, how: Reading, form: Form | None) -> Iterator[Sheet]:
    """`form` is that of the values, if it is known. It shows whether a .txt file is a list or a table."""
    suffix = suffix_of(path)
    if suffix == ".parquet":
        # Arrow opens no path that is not in UTF-8, so it gets the open file.
        with path.open("rb") as stream, library("pyarrow.parquet", "parquet").ParquetFile(stream) as file:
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
        with lines.opened(path, how.encoding) as text:
            if suffix in (".jsonl", ".ndjson"):
                yield _json_lines(text)
            else:
                yield delimited.read(text, how, form, is_plain_text=suffix == ".txt")


def of_arrays(names: list[str] | None, arrays: list[Any]) -> Sheet:
    if len({array.shape[:1] for array in arrays}) != 1 or not arrays[0].ndim:
        raise InputError("Its arrays are not all of one length: save the one to index by itself, as .npy.")
    if arrays[0].dtype.names:
        names, arrays = list(arrays[0].dtype.names), [arrays[0][name] for name in arrays[0].dtype.names]
    size = NUMBERS_AT_ONCE // (sum(array[:1].size for array in arrays) + 32) + 1

    def block(start: int) -> Block:
        columns = [_copied(array[start : start + size]) for array in arrays]
        for array in arrays:
            if isinstance(array.base, mmap.mmap) and getattr(array, "mode", None) == "r":
                array.base.madvise(mmap.MADV_DONTNEED)  # or all of a mapped file would count as our memory
        return Block([*range(start + 1, start + len(columns[0]) + 1)], columns)

    return Sheet(names, map(block, range(0, len(arrays[0]), size)))


def _copied(part: NDArray[Any]) -> NDArray[Any]:
    """What a masked array hides is a gap. Times become text, which can label a row."""
    if np.ma.is_masked(part) and part.dtype.kind in "biuf":
        return np.asarray(np.ma.filled(part.astype(np.promote_types(part.dtype, np.float32)), np.nan))
    return part.astype(str) if part.dtype.kind in "mM" else np.array(part)


def is_frame(values: Any) -> bool:
    """Whether it is a table with named columns, as pandas, Polars and Arrow have them."""
    return hasattr(values, "columns") and hasattr(values, "__array__")


def of_frame(frame: Any) -> Sheet:
    """An index of pandas counts as a first column, unless it only numbers the rows."""
    if hasattr(frame, "iloc"):
        names = [*map(str, frame.columns)]
        arrays = [_of_pandas(frame.iloc[:, position]) for position in range(len(names))]
        index = frame.index
        if index.name is not None or index.dtype.kind not in "iu":
            usual_name = "time" if index.dtype.kind in "mM" else "index"
            names.insert(0, str(index.name or usual_name))
            arrays.insert(0, _of_pandas(index.to_flat_index()).astype(str))
    else:
        names = list(getattr(frame, "column_names", None) or frame.columns)
        arrays = [np.asarray(frame[name]) for name in names]
    return of_arrays(names, arrays)


def _of_pandas(column: Any) -> NDArray[Any]:
    """Columns of pandas' own types mark a gap with an object of its own, which becomes None."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return np.asarray(column)
    return np.asarray(column.to_numpy(object, na_value=None))


def _json_lines(text: Iterator[str]) -> Sheet:
    """The first lines show the columns."""
    rows = ((number, _parsed(line, number)) for number, line in enumerate(text, 1) if line.strip())
    start = list(islice(rows, ROWS_AT_ONCE))
    names = [*dict.fromkeys(name for _, row in start if isinstance(row, dict) for name in row)]

    def block(part: tuple[tuple[int, Any], ...]) -> Block:
        for number, row in part:
            if isinstance(row, dict) != bool(names):
                raise InputError(
                    f"Line {number} is unlike the others: give objects on all lines, or on none."
                )
        columns = [[row.get(name) for _, row in part] for name in names] or [[row for _, row in part]]
        return Block([number for number, _ in part], columns)

    return Sheet(names or None, map(block, batched(chain(start, rows), ROWS_AT_ONCE, strict=False)))


def _parsed(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {number} is no JSON ({error.msg}): put each row on a line of its own."
        ) from None


def _parquet(file: Any) -> Iterator[Block]:
    done = 0
    for batch in file.iter_batches(ROWS_AT_ONCE):
        yield Block([*range(done + 1, done + len(batch) + 1)], [*map(_of_arrow, batch.columns)])
        done += len(batch)


def _of_arrow(column: Any) -> Any:
    """Convert only what can be a value or a label, so that no unused column can make a file unreadable."""
    arrow = library("pyarrow", "parquet")
    if isinstance(column.type, arrow.FixedShapeTensorType):
        return column.to_numpy_ndarray()
    innermost, depth = column.type, 0
    while hasattr(innermost, "value_type"):
        innermost, depth = innermost.value_type, depth + 1
    if arrow.types.is_temporal(column.type):  # Python's times have no nanoseconds
        return column.cast(arrow.string()).to_pylist()
    if arrow.types.is_temporal(innermost) or arrow.types.is_nested(innermost):
        return list(column)
    if column.null_count or depth > 1 or isinstance(column.type, arrow.BaseExtensionType):
        return column.to_pylist()
    return column.to_numpy(zero_copy_only=False)
