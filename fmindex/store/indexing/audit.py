"""Streaming each row of the user's table beside what the index holds on it."""

import json
from collections.abc import Generator
from typing import Any, NamedTuple

from sqlalchemy import Connection

from fmindex.store import binary, values
from fmindex.store.copy import copy_out, in_batches
from fmindex.store.definitions.definition import Definition


class Audited(NamedTuple):
    value: Any
    label: str
    pending: bool
    listed_unusable: bool
    cubes: bytes  # for each entry with the row's key: its head, and then its image if it has one


def batches(connection: Connection, definition: Definition, size: int) -> Generator[list[Audited]]:
    """The rows whose value is not NULL."""
    decode = values.decoder(connection, definition)
    rows = copy_out(connection, definition.sql("index/reading.sql").audit())
    for batch in in_batches(rows, size):
        yield [_audited(decode(value), rest) for value, rest in batch if value is not None]


def _audited(value: Any, fields: bytes) -> Audited:
    end = 4 + int.from_bytes(fields[:4])
    label, pending, listed = json.loads(fields[4:end])
    return Audited(value, label, pending, listed, fields[end + 4 + binary.ARRAY_HEADER :])
