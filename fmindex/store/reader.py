"""Streaming the user's rows out by binary COPY."""

import json
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import Format
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.store import binary
from fmindex.store.definition import Definition
from fmindex.store.values import for_function

SAMPLE_BYTES = 96 << 20
FEWEST_SAMPLED = 128
BATCH_BYTES = 8 << 20


class Batch(NamedTuple):
    """Keys stay as the COPY fields that they came in, whatever their types, and go back as such."""

    values: list[Any]
    keys: list[bytes]
    null_keys: list[bytes]  # of the rows whose value is NULL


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


def sample(
    connection: Connection, definition: Definition, size: int, filled: int
) -> tuple[list[Any], list[Sampled]]:
    """About `size` of the `filled` values that are not NULL, or fewer if they are large."""
    sql = definition.sql("index/upkeep.sql").sample(min(100.0, 100 * size / max(filled, 1)))
    decode = _decoder(connection, definition)
    values: list[Any] = []
    rows: list[Sampled] = []
    taken = 0
    for value, rest in _copy(connection, sql):
        if value is not None and (taken < SAMPLE_BYTES or len(values) < FEWEST_SAMPLED):
            taken += len(value)
            values.append(decode(value))
            rows.append(Sampled(*json.loads(rest[4:])))
    return values, rows


def batches(
    connection: Connection, definition: Definition, pending_only: bool, size: int
) -> Generator[Batch, None, None]:
    decode = _decoder(connection, definition)
    batch, taken = Batch([], [], []), 0
    for value, key in _copy(connection, definition.sql("index/upkeep.sql").rows(pending_only)):
        if value is None:
            batch.null_keys.append(key)
        else:
            batch.values.append(decode(value))
            batch.keys.append(key)
            taken += len(value)
        if taken > BATCH_BYTES or len(batch.keys) + len(batch.null_keys) >= size:
            yield batch
            batch, taken = Batch([], [], []), 0
    yield batch


def _copy(connection: Connection, sql: str) -> Generator[tuple[bytes | None, bytes], None, None]:
    """Each row's first field, and the rest of it. The server sends one row a message."""
    start = len(binary.COPY_START) + 2
    with driver(connection).cursor() as cursor, cursor.copy(sql.encode()) as copy:
        for message in copy:
            row = bytes(message)
            if len(row) > start:
                length = int.from_bytes(row[start : start + 4], signed=True)
                end = start + 4 + max(length, 0)
                yield (row[start + 4 : end] if length >= 0 else None), row[end:]
            start = 2


def _decoder(connection: Connection, definition: Definition) -> Callable[[bytes], Any]:
    reads = definition.traits.reads
    if reads != "any":
        return binary.vector if reads == "vector" else bytes.decode
    with driver(connection).cursor() as cursor:
        cursor.execute(definition.sql("index/upkeep.sql").python_type().encode(), prepare=False)
        assert cursor.description is not None
        load = Transformer(driver(connection)).get_loader(cursor.description[0].type_code, Format.TEXT).load
    return lambda text: for_function(definition, load(text))
