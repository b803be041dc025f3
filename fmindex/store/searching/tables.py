"""Streaming whole tables through any driver, in one snapshot."""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from fmindex.errors import InputError
from fmindex.store import binary, values
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run, streamed
from fmindex.store.sharing import Range


class TableRow(NamedTuple):
    side: int  # which of the tables it is from
    rank: int  # by key, in the server's order
    key: Any
    value: Any  # as `value_for_python` selects it
    cubes: bytes | None  # its head and its image


def rows(
    connection: Connection,
    indexes: Sequence[Definition],
    expected: str | None,
    fit: str | None,
    ranges: Sequence[Range | None] = (None, None),
) -> Generator[TableRow]:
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
    key_of = [values.key_decoder(index, 4 + side * len(keys[0])) for side, index in enumerate(indexes)]
    with streamed(connection, text(" UNION ALL ".join(parts)), {"fit": fit}) as result:
        for row in result:
            side, rank, value, image = row[:4]
            if value is not None:
                yield TableRow(side, rank, key_of[side](row), value, image and image[binary.ARRAY_HEADER :])


def labels(connection: Connection, index: Definition, column: str) -> dict[Any, str]:
    """A column as text, by key."""
    found = run(connection, index.sql("index/rows.sql").labels(column))
    key_of = values.key_decoder(index, start=1)
    return {key_of(row): row[0] or "" for row in found}
