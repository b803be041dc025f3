"""Candidates from the cache, which leaves the server a handful of rows to look up."""

import math
import re
from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection

from fmindex.cache.base import CandidateRequest
from fmindex.cache.rows import CachedRows, Chosen
from fmindex.metrics.base import Metric
from fmindex.metrics.bits import Bits
from fmindex.search.loop import LiveRows, Search
from fmindex.search.refining import Refiner
from fmindex.search.row_cache import RowCache
from fmindex.store import remote
from fmindex.store.definitions.catalog import Entry
from fmindex.store.searching import selects
from fmindex.store.searching.cache import PENDING, CacheStatements, Fetched
from fmindex.store.searching.selects import Request
from fmindex.store.session import off_the_loop
from fmindex.store.values import as_text, like_column

MOST_K = 1000
MOST_SPARE_SEEDS = 256  # beyond four times k. So many are needed only where the nearest rows are gone
# The members of sets that are written as the server writes them, by the type of the column.
PLAIN_MEMBERS = {
    "_int2": re.compile("0|-?[1-9][0-9]{0,3}"),
    "_int4": re.compile("0|-?[1-9][0-9]{0,8}"),
    "_int8": re.compile("0|-?[1-9][0-9]{0,17}"),
    "_uuid": re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    **dict.fromkeys(["_text", "_varchar"], re.compile("[^\0\ud800-\udfff]*")),
}


class CacheSource:
    """Whatever is unusual is left to the server's search, which also words the errors."""

    seeds_are_the_nearest = True

    def __init__(self, entry: Entry, metric: Metric, room: int) -> None:
        self._definition = entry.definition
        self._expected = selects.expected(entry.definition.declaration)
        self._metric = metric
        self._statements = CacheStatements(entry)
        self.cache = RowCache(entry.definition, metric, self._statements, room)

    def takes(self, request: Request) -> bool:
        """Whether a cache could answer this request."""
        return (
            request.filtered_rows is None
            and request.expected in (None, self._expected)
            and (request.k is None or 0 < request.k <= MOST_K)
        )

    def start(self, connection: Connection, request: Request) -> Search | None:
        query = self._as_row(request.query) if self.takes(request) else None
        if query is None:
            return None
        metric = remote.with_servers_rounding(self._metric, connection)
        radius = math.inf if request.radius is None else request.radius
        return Search(request._replace(query=query), metric, request.k, radius)

    def candidates(self, connection: Connection, searches: Sequence[Search]) -> Generator[LiveRows | None]:
        """One statement serves all the searches, and also shows whether the cache still holds."""
        while rows := self.cache.rows:
            choices = off_the_loop(connection, partial(_choose, rows, searches))
            if not choices:
                break
            ids = {image for _, chosen in choices.values() for image in chosen.ids}
            fetched = self._statements.fetch(connection, ids, rows.most_fetched)
            if fetched and fetched.token == rows.token:
                for place, search in enumerate(searches):
                    yield _candidates(search, *choices[place], fetched) if place in choices else None
                return
            if not (fetched and self.cache.catch_up(connection, rows, fetched.token)):
                break
        yield from [None] * len(searches)

    def _as_row(self, query: Any) -> Any:
        """The query in the form of a row, or None if only the server can tell what it means."""
        kind = self._definition.source.value.type
        if self._metric.reads == "vector":
            return like_column(self._definition, query)
        if kind.is_citext:  # every locale lowers these letters alike
            return as_text(query).lower() if query.isascii() and "I" not in query else None
        if self._metric.reads == "text":
            return as_text(query)
        if not kind.is_array:
            return query if isinstance(query, Bits) else None
        is_plain = PLAIN_MEMBERS[kind.type_name].fullmatch
        return frozenset(query) if isinstance(query, list | frozenset) and all(map(is_plain, query)) else None


def _choose(rows: CachedRows, searches: Sequence[Search]) -> dict[int, tuple[CandidateRequest, Chosen]]:
    """The images to fetch, by the place of each search that the cache can serve."""
    encoder, requests = rows.parts[0].rows, {}
    for place, search in enumerate(searches):
        query, seeds, k = search.request.query, search.seeds or 0, search.request.k or 0
        if encoder.takes(query) and seeds <= 4 * k + MOST_SPARE_SEEDS:
            encoded = encoder.encode(query)
            limit = math.inf if seeds else encoded.limit(search.radius)
            requests[place] = CandidateRequest(encoded, seeds, limit, rows.most_fetched + 2 * seeds)
    choices = zip(requests.items(), rows.choose([*requests.values()]), strict=True)
    return {place: (request, chosen) for (place, request), chosen in choices if chosen}


def _candidates(search: Search, request: CandidateRequest, chosen: Chosen, fetched: Fetched) -> LiveRows:
    def leave_out_none(refiner: Refiner) -> bool:
        if search.request.k is None or chosen.limit == math.inf:
            return True
        if not refiner.has_k:
            return False
        measure = request.encoded.limit(refiner.radius)
        if measure != chosen.limit:
            return measure < chosen.limit
        # The omitted rows that tie with the k-th must sort after it.
        return all(max(fetched.ranks.get(tie, [-1])) >= refiner.last_rank for tie in chosen.last_ties)

    report = {"cache": len(chosen.ids), "pending": len(fetched.ranks.get(PENDING, ()))}
    return LiveRows([fetched.rows_for(chosen.ids)], report, leave_out_none, has_more_seeds=True)
