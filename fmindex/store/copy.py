"""Binary COPY, which only psycopg offers."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.store import binary

BATCH_BYTES = 8 << 20

Row = tuple[bytes | None, bytes]


def driver(connection: Connection) -> psycopg.Connection[Any]:
    found = connection.connection.driver_connection
    if not isinstance(found, psycopg.Connection):
        raise InputError("This job streams rows with psycopg 3: pass the Engine from fmindex.connect(dsn).")
    return found


@contextmanager
def copying(connection: Connection, sql: str, types: Sequence[str] = ()) -> Iterator[psycopg.Copy]:
    """`types` are for `write_row`. Binary COPY takes any bytes as a value, so encoded ones go as bytea."""
    with driver(connection).cursor() as cursor, cursor.copy(sql.encode()) as copy:
        if types:
            copy.set_types(types)
        yield copy


def in_batches(rows: Generator[Row], size: int) -> Generator[list[Row]]:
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


def copy_out(connection: Connection, sql: str) -> Generator[Row]:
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
