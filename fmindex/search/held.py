"""The summaries of an index's rows that a process holds."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from fmindex.cache.base import Ask, Near, Summary
from fmindex.mapping.base import Integers
from fmindex.metrics.base import Fit
from fmindex.store.searching.memory import Batch, Key, Version
from fmindex.store.session import off_the_loop


class Part(NamedTuple):
    """Rows that were read together. Their keys lie in `text` between the edges, with NUL between columns."""

    summary: Summary
    text: bytes
    edges: NDArray[np.int64]

    def keys(self, rows: Integers) -> list[Key]:
        spans = zip(self.edges[rows].tolist(), self.edges[rows + 1].tolist(), strict=True)
        return [tuple(self.text[start:end].decode().split("\0")) for start, end in spans]

    @property
    def bytes(self) -> int:
        return self.summary.bytes + len(self.text) + self.edges.nbytes


class Chosen(NamedTuple):
    """All other rows are beyond the limit, or else just at it and after one of the `last_ties`."""

    keys: list[Key]
    limit: float
    last_ties: list[Key]

    def joined(self, part: Part, near: Near) -> Chosen:
        ties = [] if near.last_tie is None else part.keys(np.array([near.last_tie]))
        earlier = self.last_ties if near.limit == self.limit else []
        return Chosen(self.keys + part.keys(near.rows), near.limit, earlier + ties)

    def reaches(self, measure: float, from_there_on: list[Key]) -> bool:
        """Whether all other rows come after one at this measure, given the keys from its own on."""
        return measure < self.limit or (measure == self.limit and set(self.last_ties) <= set(from_there_on))


class Held(NamedTuple):
    """It serves a snapshot whose version is not older, and has no newer segment.

    There, a row that is not pending has the value that was read, or it is among `unsure`: those that were
    pending for the reader, whose write the snapshot may not show. A stale entry costs time only.
    """

    version: Version
    fit: Fit
    parts: tuple[Part, ...]
    unsure: list[Key]
    first: Version  # when all rows were read
    rows: int  # how many those were

    def choose(self, asks: Sequence[Ask]) -> list[Chosen | None]:
        """Each part narrows the limits for the next."""
        chosen = {place: Chosen(self.unsure, ask.limit, []) for place, ask in enumerate(asks)}
        for part in self.parts:
            found = part.summary.near_many([asks[at]._replace(limit=it.limit) for at, it in chosen.items()])
            chosen = {
                place: before.joined(part, near)
                for (place, before), near in zip(chosen.items(), found, strict=True)
                if near is not None
            }
        return [chosen.get(place) for place in range(len(asks))]

    def serves(self, version: Version) -> bool:
        return (
            version >= self.version
            and version._replace(changed_rows=self.version.changed_rows) == self.version
        )


def most_fetched(rows: int) -> int:
    """Of rows for one query, and of pending ones. Past that, the server refines them faster."""
    return 500 + rows // 500


def summarise(
    connection: Connection, batches: Iterator[Batch], empty: Summary, room: int
) -> tuple[tuple[Part, ...], list[Key]] | None:
    """The part that these rows make, if any, and the pending keys. None if they need more room."""
    texts, sizes, pending, taken = list[bytes](), [np.zeros(1, np.int64)], list[Key](), 0
    for batch in batches:
        usable = off_the_loop(connection, partial(empty.add, batch.values))
        keys = ["\0".join(key).encode() for key in compress(batch.keys, usable)]
        texts.append(b"".join(keys))
        sizes.append(np.fromiter(map(len, keys), np.int64))
        pending += batch.pending
        taken += len(texts[-1]) + 8 * len(keys)
        if taken + empty.bytes > room:
            return None
    if not taken:
        return (), pending
    off_the_loop(connection, empty.finish)
    return (Part(empty, b"".join(texts), np.concatenate(sizes).cumsum()),), pending
