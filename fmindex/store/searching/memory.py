"""The statements of a process that keeps a summary of the rows in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, TextClause

from fmindex.metrics.fixed import rows_at_once
from fmindex.store.definitions.definition import Definition
from fmindex.store.searching import selects
from fmindex.store.searching.calls import streamed
from fmindex.store.values import as_text, decoder

# Those whose text reads the same in every session.
KEY_TYPES = {
    "int2",
    "int4",
    "int8",
    "numeric",
    "uuid",
    "text",
    "varchar",
    "citext",
    "bool",
    "date",
    "timestamp",
    "timestamptz",
}
BATCH = 2048

Key = tuple[str, ...]


class Version(NamedTuple):
    """Where upkeep had got to in a snapshot."""

    fit: str  # and the server's start, since after a failover the same numbers may stand for other work
    changed_rows: int
    last_segment: int

    @classmethod
    def read(cls, text: str) -> Self:
        fit, changed, segment = text.split()
        return cls(fit, int(changed), int(segment))


class Batch(NamedTuple):
    keys: list[Key]
    values: list[Any]
    pending: list[Key]


class Fetched(NamedTuple):
    version: Version
    keys: list[Any]
    as_text: list[Key]
    values: list[Any]
    places: dict[Key, list[int]]
    pending: list[int]

    def rows_for(self, keys: Sequence[Key]) -> list[int]:
        """Those with these keys, and the pending ones, in order."""
        return sorted({*self.pending, *(row for key in keys for row in self.places.get(key, ()))})


class Statements:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._decode = decoder(definition)
        self._aliases = [key.alias for key in definition.names.keys]

    @cached_property
    def _fetch(self) -> TextClause:
        return selects.rendered(self._definition, "index/memory.sql", "fetch")

    def count(self, connection: Connection) -> int:
        return (
            connection.execute(selects.rendered(self._definition, "index/calls.sql", "usable")).scalar() or 0
        )

    def fetch(self, connection: Connection, keys: Sequence[Key], most_pending: int) -> Fetched | None:
        """These rows and the pending ones, by key. None if the server must search."""
        found = connection.execute(self._fetch, self._sent(keys) | {"most_pending": most_pending}).all()
        if not found:
            return None
        rows = [row for row in found if row[1] is not None]
        end = 3 + len(self._aliases)
        own, texts = [row[3] if end == 4 else row[3:end] for row in rows], [row[end:] for row in rows]
        places: dict[Key, list[int]] = {}
        for place, key in enumerate(texts):
            places.setdefault(key, []).append(place)
        pending = [place for place, row in enumerate(rows) if row[2]]
        return Fetched(
            Version.read(found[0][0]), own, texts, [self._decode(row[1]) for row in rows], places, pending
        )

    @contextmanager
    def rows(
        self,
        connection: Connection,
        after: Version | None,
        also: Sequence[Key],
        most_pending: int,
        length: int,
    ) -> Iterator[tuple[Version, Iterator[Batch]] | None]:
        """All rows, or those that were indexed `after` a version and `also` these."""
        statement = selects.rendered(self._definition, "index/memory.sql", "rows", after is not None)
        parameters = {"most_pending": most_pending, "segment": after and after.last_segment} | self._sent(
            also
        )
        size = min(BATCH, rows_at_once(length))
        with streamed(connection, statement, parameters, size) as result:
            first = next(result, None)
            yield first and (Version.read(first[0]), map(self._batch, result.partitions(size)))

    def _batch(self, found: Sequence[Any]) -> Batch:
        rows = [row for row in found if row[1] is not None]
        pending = [row[2:] for row in found if row[0]]
        return Batch([row[2:] for row in rows], [self._decode(row[1]) for row in rows], pending)

    def _sent(self, keys: Sequence[Key]) -> dict[str, Any]:
        return {alias: as_text([key[place] for key in keys]) for place, alias in enumerate(self._aliases)}
