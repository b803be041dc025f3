"""Writing and reading compressed matrices."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from numpy.typing import NDArray
from sqlalchemy import Connection, TextClause, text

from fmindex.errors import InputError
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.definitions import catalog, schema
from fmindex.store.definitions.definition import require_name
from fmindex.store.session import run, run_script

BLOCK_BYTES = 900  # small enough to fill pages well, and large enough to outweigh what a tuple costs
MOST_PLACES = 1 << 15


class Block(NamedTuple):
    """Some rows. A kept cell's place is its row in the block times the number of columns, plus its column."""

    weights: NDArray[Any]
    places: NDArray[Any]
    cells: NDArray[Any]


def rows_in_block(row_bytes: float, columns: int) -> int:
    return max(1, min(round(BLOCK_BYTES / max(row_bytes, 1)), MOST_PLACES // columns))


def exists(connection: Connection, name: str) -> bool:
    return schema.is_installed(connection) and bool(run(connection, _sql(name).exists()).scalar_one())


def require_free(connection: Connection, name: str, replace: bool) -> None:
    require_name(name)
    if catalog.entries(connection, name):
        raise InputError(f'An index has the name "{name}": pick another.')
    if not replace and exists(connection, name):
        raise InputError(f'The matrix "{name}" exists: replace it (--replace), or pick another name.')


def drop(connection: Connection, name: str) -> None:
    run_script(connection, _sql(name).drop())


def create(connection: Connection, name: str) -> None:
    schema.require_installed(connection)
    schema.lock_to_create(connection)
    run_script(connection, _sql(name).drop() + _sql(name).create())


def write_blocks(connection: Connection, name: str, blocks: Iterator[Block]) -> None:
    elements = binary.REAL, binary.SMALLINT, binary.DOUBLE
    rows = (
        (number, *map(binary.number_array, block, elements, strict=True))
        for number, block in enumerate(blocks)
    )
    _copy(connection, name, "block", ["int4", "bytea", "bytea", "bytea"], rows)


def write_columns(
    connection: Connection, name: str, totals: NDArray[Any], axes: NDArray[Any], labels: Sequence[str]
) -> None:
    weights = (binary.float_array(own, single=True) for own in axes.T)
    rows = zip(range(len(labels)), totals.tolist(), weights, labels, strict=True)
    _copy(connection, name, "columns", ["int4", "float8", "bytea", "text"], rows)


def write_labels(connection: Connection, name: str, labels: Iterable[str | None]) -> None:
    _copy(
        connection, name, "rows", ["int8", "text"], (row for row in enumerate(labels) if row[1] is not None)
    )


def finish(
    connection: Connection, name: str, rows: int, columns: int, concepts: int, in_block: int
) -> tuple[int, int]:
    """Gives the bytes that the numbers take, and those that the rows' labels do."""
    run_script(connection, _sql(name).finish(rows, columns, concepts, in_block))
    numbers, labels = run(connection, _sql(name).sizes()).one()
    return numbers, labels


@lru_cache(256)
def statement(name: str, macro: str, *options: str) -> TextClause:
    return text(getattr(_sql(name), macro)(*options))


def _copy(
    connection: Connection, name: str, table: str, types: list[str], rows: Iterable[Sequence[Any]]
) -> None:
    with copying(connection, _sql(name).copy(table), types) as copy:
        for row in rows:
            copy.write_row(row)


def _sql(name: str) -> Any:
    return templates.macros("matrix.sql", matrix=name)
