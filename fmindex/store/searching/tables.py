"""Streaming whole tables through any driver, in one snapshot."""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from fmindex.errors import InputError
from fmindex.store import binary
from fmindex.store.definitions.definition import Definition
from fmindex.store.searching.calls import streamed
from fmindex.store.session import run
from fmindex.store.sharing import Range


class Row(NamedTuple):
    side: int  # which of the tables it is from
    rank: int  # by key, in the server's order
    key: Any
    value: Any  # as `for_python` selects it
    cubes: bytes | None  # its head and its image


def rows(
    connection: Connection,
    indexes: Sequence[Definition],
    expected: str | None,
    fit: str | None,
    ranges: Sequence[Range | None] = (None, None),
) -> Generator[Row]:
    """The rows that have a value. With `fit`, those of the first index bring their images under that fit."""
    keys = [index.names.keys for index in indexes]
    parts = []
    for side, index in enumerate(indexes):
        sql = index.sql("index/rows.sql")
        problem, renamed = run(connection, sql.locate(), expected=None if side else expected).one()
        if problem:
            raise InputError(problem)
        before, after = ([key for own in others for key in own] for others in (keys[:side], keys[side + 1 :]))
        source = renamed and renamed.replace(":", "\\:")  # or it would be taken for a parameter
        parts.append(
            sql.rows(source, side, before, after, fit is not None and index == indexes[0], ranges[side])
        )
    places = [slice(0, len(keys[0])), slice(len(keys[0]), None)]
    with streamed(connection, text(" UNION ALL ".join(parts)), {"fit": fit}) as result:
        for side, rank, value, image, *all_keys in result:
            if value is not None:
                key = all_keys[places[side]]
                cubes = image and bytes.fromhex(image)[binary.ARRAY_HEADER :]
                yield Row(side, rank, key[0] if len(key) == 1 else tuple(key), value, cubes)


def labels(connection: Connection, index: Definition, column: str) -> dict[Any, str]:
    """A column as text, by key."""
    found = run(connection, index.sql("index/rows.sql").labels(column))
    return {row[1] if len(row) == 2 else row[1:]: row[0] or "" for row in found}
