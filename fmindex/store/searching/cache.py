"""The statements of a process that keeps an index's rows in a cache."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, TextClause

from fmindex.cache.rows import ImageValues, Segment, Version
from fmindex.store import values
from fmindex.store.definitions.catalog import Entry
from fmindex.store.searching import selects
from fmindex.store.searching.statements import STEP, Row
from fmindex.store.session import streamed

PENDING = 0  # stands among a row's ids if the row is pending


class Fetched(NamedTuple):
    """Live rows, in the order of their keys, and the token of the snapshot that they are from."""

    token: str
    rows: list[Row]
    ranks: dict[int, list[int]]  # of the rows, by the id of their image

    def rows_for(self, ids: Iterable[int]) -> list[Row]:
        """The rows that have these images, and the pending ones."""
        ranks = {rank for image in (PENDING, *ids) for rank in self.ranks.get(image, ())}
        return [self.rows[rank] for rank in sorted(ranks)]


class CacheStatements:
    def __init__(self, entry: Entry) -> None:
        self._definition = entry.definition
        self._token = entry.token
        self._key = values.key_decoder(entry.definition, start=3)
        self._fetch = self._sql("fetch")

    def fetch(self, connection: Connection, ids: Iterable[int], most_pending: int) -> Fetched | None:
        """The rows of these images, and the pending rows. None if the server must search."""
        parameters = {"definition_token": self._token, "ids": _as_array(ids), "most_pending": most_pending}
        found = connection.execute(self._fetch, parameters, execution_options={STEP: "fetch"}).all()
        if not found:
            return None
        fetched, decode = Fetched(found[0][0], [], {}), values.decoder(connection, self._definition)
        for rank, row in enumerate(found[1:]):
            fetched.rows.append(Row(self._key(row), decode(row[2]), rank))
            for image in row[1]:
                fetched.ranks.setdefault(image, []).append(rank)
        return fetched

    def usable_rows(self, connection: Connection) -> int:
        sql = selects.rendered(self._definition, "index/statements.sql", "usable_rows")
        return connection.execute(sql).scalar() or 0

    def version(self, connection: Connection, ids: Sequence[int]) -> Version | None:
        """What the snapshot holds of the index, and of these images. None if it has no fit."""
        found = connection.execute(self._sql("version"), {"ids": _as_array(ids)}).one_or_none()
        if found is None or found.numbers is None:
            return None
        segments = sorted(map(Segment, found.numbers, found.first_ids, found.sizes, strict=True))
        return Version(found.fit, found.tokens, found.rows, segments, found.remaining)

    @contextmanager
    def rows(
        self, connection: Connection, token: str, ids: range, most_pending: int, batch_size: int
    ) -> Iterator[Iterator[ImageValues] | None]:
        """The values of a range of images. None unless the snapshot has this token, and can be trusted."""
        parameters = {"definition_token": self._token, "token": token, "most_pending": most_pending}
        parameters |= {"first_id": ids.start, "end_id": ids.stop}
        decode = values.decoder(connection, self._definition)

        def batch(found: Sequence[Any]) -> ImageValues:
            sure = [row for row in found if row[1] is not None]
            unsure = [row[0] for row in found if row[1] is None]
            return ImageValues([row[0] for row in sure], [decode(row[1]) for row in sure], unsure)

        with streamed(connection, self._sql("rows"), parameters, batch_size) as result:
            yield None if next(result, None) is None else map(batch, result.partitions(batch_size))

    def _sql(self, macro: str) -> TextClause:
        return selects.rendered(self._definition, "index/cache.sql", macro)


def _as_array(ids: Iterable[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"
