"""Searching through a summary in memory, which leaves the server a handful of rows to look up."""

import math
import re
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.media.recipe import Recipe
from fmindex.metrics.bits import Bits
from fmindex.metrics.fixed import FixedLength
from fmindex.metrics.vector import VectorMetric
from fmindex.search.held import Held, summarise
from fmindex.search.server import Match, Search
from fmindex.store import fits
from fmindex.store.calls import Report
from fmindex.store.definition import Definition
from fmindex.store.memory import Statements, Version
from fmindex.store.selects import Request
from fmindex.store.session import atomic, off_the_loop
from fmindex.store.values import like_column
from fmindex.summaries import new_summary

# Loading is put off until the server's searches have taken about as long as it will. In seconds:
LOADING = 1.5
LOADING_A_ROW = 10e-6
MOST_K = 1000
MOST_PARTS = 16
STALE_SHARE = 0.25
SPARE = (0, 8, 128)  # rows beyond k in each try, since some may be gone
REST = 8  # how many searches go straight to the server after one that had to
# Members that are written as the server writes them.
PLAIN_MEMBERS = {
    "_int2": re.compile("0|-?[1-9][0-9]{0,3}"),
    "_int4": re.compile("0|-?[1-9][0-9]{0,8}"),
    "_int8": re.compile("0|-?[1-9][0-9]{0,17}"),
    "_uuid": re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    **dict.fromkeys(["_text", "_varchar"], re.compile("[^\0\ud800-\udfff]*")),
}


class MemorySearch(Search):
    """Whatever is unusual goes to the server's search, which also words the errors."""

    _metric: FixedLength

    def __init__(self, definition: Definition, metric: FixedLength, recipe: Recipe | None, room: int) -> None:
        super().__init__(definition, metric, recipe)
        self._statements = Statements(definition)
        self._room = room
        self._held: Held | None = None
        self._loading = threading.Lock()
        self._spent = 0.0
        self._price = LOADING
        self._resting = self._misses = 0

    def run(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        query = self._plain_query(request)
        if query is None:
            return super().run(connection, request)
        if self._held is None and self._spent > self._price:
            self._price = max(self._price, LOADING + LOADING_A_ROW * self._statements.count(connection))
            if self._spent > self._price:
                with (
                    suppress(DBAPIError),
                    atomic(connection),
                ):  # a statement_timeout, say, must not fail the search
                    self.load(connection)
        if self._resting > 0:
            self._resting -= 1
        elif self._held:
            matches = self._search(connection, query, request)
            self._misses = self._misses + 1 if matches is None else 0
            if matches is not None:
                return matches, {}
            self._resting = REST if self._misses > 2 else 0
        start = time.perf_counter()
        found = super().run(connection, request)
        self._spent += time.perf_counter() - start
        return found

    def load(self, connection: Connection) -> bool:
        """After a load that came to nothing, the next waits twice as long."""
        if self._loading.acquire(blocking=False):
            try:
                self._spent, self._price = 0.0, 2 * self._price
                stored = fits.load(connection, self.definition)
                self._held = stored and self._read(connection, stored, None)
                self._price = LOADING if self._held else self._price
            finally:
                self._loading.release()
        return self._held is not None

    def _search(self, connection: Connection, query: Any, request: Request) -> list[Match] | None:
        for spare in SPARE:
            held = self._held
            if not (held and held.parts and self._suits(held, query)):
                return None
            aim, most = held.parts[0].summary.aim(query), self._most(held.rows)
            limit = math.inf if request.radius is None else aim.limit(request.radius)
            chosen = held.choose(aim, request.k + spare if request.k else 0, limit, most)
            fetched = chosen and self._statements.fetch(connection, chosen.keys, most)
            if not (chosen and fetched):
                return None
            if not held.serves(fetched.version):
                if not self._catch_up(connection, held, fetched.version):
                    return None
                continue
            distances = self._metric.scan(query, fetched.values)
            inside = np.flatnonzero(distances <= (math.inf if request.radius is None else request.radius))
            best = inside[distances[inside].argsort(kind="stable")][: request.k].tolist()
            matches = [Match(fetched.keys[row], float(distances[row])) for row in best]
            if request.k is None or chosen.limit == math.inf:
                return matches
            if len(best) == request.k and chosen.reaches(
                aim.limit(matches[-1].distance), fetched.as_text[best[-1] :]
            ):
                return matches
        return None

    def _catch_up(self, connection: Connection, held: Held, version: Version) -> bool:
        """Read the rows of newer segments. Where much has changed, a later search loads anew."""
        if (version.fit == held.version.fit and version < held.version) or not self._loading.acquire(
            blocking=False
        ):
            return False
        try:
            added = sum(len(part.edges) for part in held.parts[1:])
            stale = max(version.changed_rows - held.first.changed_rows, added) > STALE_SHARE * held.rows
            fresh = version.fit == held.version.fit and not stale and len(held.parts) < MOST_PARTS
            self._held = (
                self._read(connection, fits.StoredFit(version.fit, held.fit), held) if fresh else None
            )
            self._spent = 0.0
        finally:
            self._loading.release()
        return self._held is not None

    def _read(self, connection: Connection, stored: fits.StoredFit, held: Held | None) -> Held | None:
        parts, rows = (held.parts, held.rows) if held else ((), self._statements.count(connection))
        if isinstance(self._metric, VectorMetric) and rows * self._metric.length_for(stored.fit) > self._room:
            return None
        is_array = self.definition.source.value.type.is_array
        empty = off_the_loop(connection, lambda: new_summary(self._metric, stored.fit, is_array))
        after, also = (held.version, held.unsure) if held else (None, [])
        with self._statements.rows(connection, after, also, self._most(rows)) as found:
            if found is None or not found[0].fit.startswith(stored.id) or (after and found[0] < after):
                return None
            read = summarise(connection, found[1], empty, self._room - sum(part.bytes for part in parts))
        return read and Held(
            found[0], stored.fit, parts + read[0], read[1], held.first if held else found[0], rows
        )

    def _most(self, rows: int) -> int:
        """Of rows to fetch, and of pending ones. Past that, the server refines them faster."""
        return 500 + rows // 500

    def _plain_query(self, request: Request) -> Any:
        """The query in the form of a row, unless the search is one for the server."""
        query, kind = request.query, self.definition.source.value.type
        if (
            request.kept is not None
            or request.explaining
            or not (request.k is None or 0 < request.k <= MOST_K)
        ):
            return None
        if isinstance(self._metric, VectorMetric):
            return like_column(self.definition, query)
        if not kind.is_array:
            return query if isinstance(query, Bits) else None
        is_plain = isinstance(query, list | frozenset) and all(
            map(PLAIN_MEMBERS[kind.type_name].fullmatch, query)
        )
        return frozenset(query) if is_plain else None

    def _suits(self, held: Held, query: Any) -> bool:
        return bool(self._metric.usable_of([query], self._metric.length_for(held.fit))[0][0])
