"""Streaming the user's rows out by binary COPY."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import Format
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.mapping.base import Images
from fmindex.store import binary, values
from fmindex.store.definition import Definition
from fmindex.store.layout import Layout
from fmindex.store.tables import Range

SAMPLE_BYTES = 96 << 20
FEWEST_SAMPLED = 128
BATCH_BYTES = 8 << 20

Row = tuple[bytes | None, bytes]


class Batch(NamedTuple):
    """Keys stay as the COPY fields that they came in, whatever their types, and go back as such."""

    values: list[Any]
    keys: list[bytes]
    null_keys: list[bytes]  # of the rows whose value is NULL, or is none to the metric


class Sampled(NamedTuple):
    """Where a sampled row is in this snapshot, and its key as text."""

    part: int
    place: str
    label: str


def driver(connection: Connection) -> psycopg.Connection[Any]:
    found = connection.connection.driver_connection
    if not isinstance(found, psycopg.Connection):
        raise InputError("reindex streams rows with psycopg 3: pass the Engine from fmindex.connect(dsn).")
    return found


@contextmanager
def copying(connection: Connection, sql: str, types: Sequence[str] = ()) -> Iterator[psycopg.Copy]:
    """`types` are for `write_row`. Binary COPY takes any bytes as a value, so encoded ones go as bytea."""
    with driver(connection).cursor() as cursor, cursor.copy(sql.encode()) as copy:
        if types:
            copy.set_types(types)
        yield copy


def sample(
    connection: Connection, definition: Definition, size: int, filled: int
) -> tuple[list[Any], list[Sampled]]:
    """About `size` of the `filled` values that are not NULL, or fewer if they are large."""
    sql = definition.sql("index/upkeep.sql").sample(min(100.0, 100 * size / max(filled, 1)))
    decode = decoder(connection, definition)
    found: list[Any] = []
    rows: list[Sampled] = []
    taken = 0
    for value, rest in copy_out(connection, sql):
        if value is not None and (taken < SAMPLE_BYTES or len(found) < FEWEST_SAMPLED):
            taken += len(value)
            found.append(decode(value))
            rows.append(Sampled(*json.loads(rest[4:])))
    return found, rows


def batches(
    connection: Connection, definition: Definition, pending_only: bool, size: int, keys: Range | None = None
) -> Generator[Batch, None, None]:
    decode = decoder(connection, definition)
    for rows in in_batches(
        copy_out(connection, definition.sql("index/upkeep.sql").rows(pending_only, keys)), size
    ):
        yield Batch(
            [decode(value) for value, _ in rows if value is not None],
            [key for value, key in rows if value is not None],
            [key for value, key in rows if value is None],
        )


def images(
    connection: Connection, definition: Definition, segments: Sequence[int], layout: Layout
) -> Generator[tuple[list[bytes], Images], None, None]:
    """The keys and the images that these segments hold."""
    if segments:
        for rows in in_batches(
            copy_out(connection, definition.sql("index/upkeep.sql").images(segments)), 4096
        ):
            cubes = b"".join(array[binary.ARRAY_HEADER :] for array, _ in rows if array)
            yield [key for _, key in rows], binary.images(cubes, layout)


def in_batches(rows: Generator[Row, None, None], size: int) -> Generator[list[Row], None, None]:
    batch: list[Row] = []
    taken = 0
    with closing(rows):
        for row in rows:
            batch.append(row)
            taken += len(row[0] or b"")
            if taken > BATCH_BYTES or len(batch) >= size:
                yield batch
                batch, taken = [], 0
    if batch:
        yield batch


def copy_out(connection: Connection, sql: str) -> Generator[Row, None, None]:
    """Each row's first field, and the rest of it. The server sends one row a message."""
    start = len(binary.COPY_START) + 2
    with copying(connection, sql) as copy:
        for message in copy:
            row = bytes(message)
            if len(row) > start:
                length = int.from_bytes(row[start : start + 4], signed=True)
                end = start + 4 + max(length, 0)
                yield (row[start + 4 : end] if length >= 0 else None), row[end:]
            start = 2


def decoder(connection: Connection, definition: Definition) -> Callable[[bytes], Any]:
    decode = values.decoder(definition)
    if definition.traits.reads != "any":
        return decode
    with driver(connection).cursor() as cursor:
        cursor.execute(definition.sql("index/upkeep.sql").python_type().encode(), prepare=False)
        assert cursor.description is not None
        load = Transformer(driver(connection)).get_loader(cursor.description[0].type_code, Format.TEXT).load
    return lambda text: decode(load(text))
