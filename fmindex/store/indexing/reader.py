"""Streaming the user's rows out by binary COPY."""

import json
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from fmindex.mapping.base import Images
from fmindex.store import binary, values
from fmindex.store.copy import copy_out, in_batches
from fmindex.store.definitions.definition import Definition
from fmindex.store.layout import Layout
from fmindex.store.sharing import Range

SAMPLE_BYTES = 96 << 20
FEWEST_SAMPLED = 128


class KeyedValues(NamedTuple):
    """Keys stay as the COPY fields that they came in, whatever their types, and go back as such."""

    values: list[Any]
    keys: list[bytes]
    null_keys: list[bytes]  # of the rows whose value is NULL, or is none to the metric


class Sampled(NamedTuple):
    """Where a sampled row is in this snapshot, and its key as text."""

    part: int
    place: str
    label: str


def sample(
    connection: Connection, definition: Definition, size: int, filled: int
) -> tuple[list[Any], list[Sampled]]:
    """About `size` of the `filled` values that are not NULL, or fewer if they are large."""
    sql = definition.sql("index/reading.sql").sample(min(100.0, 100 * size / max(filled, 1)))
    decode = values.decoder(connection, definition)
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
) -> Generator[KeyedValues]:
    decode = values.decoder(connection, definition)
    for rows in in_batches(
        copy_out(connection, definition.sql("index/reading.sql").rows(pending_only, keys)), size
    ):
        yield KeyedValues(
            [decode(value) for value, _ in rows if value is not None],
            [key for value, key in rows if value is not None],
            [key for value, key in rows if value is None],
        )


def images(
    connection: Connection, definition: Definition, segments: Sequence[int], layout: Layout
) -> Generator[tuple[list[bytes], Images]]:
    """The keys and the images that these segments hold."""
    if segments:
        for rows in in_batches(
            copy_out(connection, definition.sql("index/reading.sql").images(segments)), 4096
        ):
            cubes = b"".join(array[binary.ARRAY_HEADER :] for array, _ in rows if array)
            yield [key for _, key in rows], binary.images(cubes, layout)
