"""Searching through a summary in memory, which leaves the server a handful of rows to look up."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from fmindex.cache.base import Aim, Ask
from fmindex.metrics.base import Metric
from fmindex.metrics.bits import Bits
from fmindex.search.held import Chosen, Held, most_fetched
from fmindex.search.keeper import Keeper
from fmindex.search.server import Match, Search
from fmindex.store.searching.calls import Report
from fmindex.store.searching.memory import Fetched
from fmindex.store.searching.selects import Request
from fmindex.store.session import off_the_loop
from fmindex.store.values import as_text, like_column

BATCH = 32  # queries that share a statement
MOST_K = 1000
SPARE = (0, 8, 128)  # rows beyond k in each try, since some may be gone
REST = 8  # how many searches go straight to the server, after a few in a row that had to
# Members that are written as the server writes them.
PLAIN_MEMBERS = {
    "_int2": re.compile("0|-?[1-9][0-9]{0,3}"),
    "_int4": re.compile("0|-?[1-9][0-9]{0,8}"),
    "_int8": re.compile("0|-?[1-9][0-9]{0,17}"),
    "_uuid": re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    **dict.fromkeys(["_text", "_varchar"], re.compile("[^\0\ud800-\udfff]*")),
}


class Attempt(NamedTuple):
    request: Request  # with its query in the form of a row
    aim: Aim
    chosen: Chosen


class MemorySearch(Search):
    """Whatever is unusual goes to the server's search, which also words the errors."""

    def __init__(self, server: Search, metric: Metric, room: int) -> None:
        super().__init__(server.definition, metric, server.recipe)
        self._server = server
        self._keeper = Keeper(server.definition, metric, room)
        self._resting = self._misses = 0

    def run(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        (matches,) = self.from_memory(connection, [request])
        return self._without_memory(connection, request) if matches is None else (matches, {})

    def run_many(self, connection: Connection, requests: Iterable[Request]) -> list[list[Match]]:
        answers, rest = [], iter(requests)
        while batch := list(islice(rest, BATCH)):
            for request, found in zip(batch, self.from_memory(connection, batch), strict=True):
                answers.append(self._without_memory(connection, request)[0] if found is None else found)
        return answers

    def load(self, connection: Connection) -> bool:
        return self._keeper.load(connection)

    @contextmanager
    def on_the_server(self, request: Request) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self._plain_query(request) is not None:
            self._keeper.spent += time.perf_counter() - start

    def from_memory(self, connection: Connection, requests: Sequence[Request]) -> list[list[Match] | None]:
        answers: list[list[Match] | None] = [None] * len(requests)
        queries = enumerate(map(self._plain_query, requests))
        plain = {place: requests[place]._replace(query=it) for place, it in queries if it is not None}
        if plain:
            self._keeper.load_if_due(connection)
        if not plain or self._keeper.held is None or self._resting > 0:
            self._resting -= bool(plain)
            return answers
        for spare in SPARE:
            plain = self._try(connection, plain, spare, answers)
        self._misses = self._misses + 1 if answers.count(None) == len(answers) else 0
        self._resting = REST if self._misses > 2 else 0
        return answers

    def _without_memory(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        with self.on_the_server(request):
            return self._server.run(connection, request)

    def _try(
        self,
        connection: Connection,
        requests: dict[int, Request],
        spare: int,
        answers: list[list[Match] | None],
    ) -> dict[int, Request]:
        """Answer what one statement can. Gives the requests that are worth another try."""
        held = self._keeper.held
        if not (requests and held and held.parts):
            return {}
        attempts = off_the_loop(connection, lambda: _attempts(held, requests, spare))
        keys = list({key for attempt in attempts.values() for key in attempt.chosen.keys})
        fetched = attempts and self._keeper.statements.fetch(connection, keys, most_fetched(held.rows))
        if not fetched:
            return {}
        if held.serves(fetched.version):
            for place, attempt in attempts.items():
                answers[place] = self._answer(attempt, fetched)
        elif not self._keeper.catch_up(connection, held, fetched.version):
            return {}
        return {place: it.request for place, it in attempts.items() if answers[place] is None}

    def _answer(self, attempt: Attempt, fetched: Fetched) -> list[Match] | None:
        """None if a row that was not chosen may be among the nearest."""
        request, aim, chosen = attempt
        rows = fetched.rows_for(chosen.keys)
        distances = self._metric.scan(request.query, [fetched.values[row] for row in rows])
        inside = np.flatnonzero(distances <= (math.inf if request.radius is None else request.radius))
        best = inside[distances[inside].argsort(kind="stable")][: request.k].tolist()
        matches = [Match(fetched.keys[rows[place]], float(distances[place])) for place in best]
        if request.k is None or chosen.limit == math.inf:
            return matches
        if len(best) < request.k:
            return None
        later = [fetched.as_text[row] for row in rows[best[-1] :]]
        return matches if chosen.reaches(aim.limit(matches[-1].distance), later) else None

    def _plain_query(self, request: Request) -> Any:
        """The query in the form of a row, unless the search is one for the server."""
        query, kind = request.query, self.definition.source.value.type
        if (
            request.kept is not None
            or request.explaining
            or not (request.k is None or 0 < request.k <= MOST_K)
        ):
            return None
        if self._metric.reads == "vector":
            return like_column(self.definition, query)
        if self._metric.reads == "text":
            return as_text(query)
        if not kind.is_array:
            return query if isinstance(query, Bits) else None
        is_plain = isinstance(query, list | frozenset) and all(
            map(PLAIN_MEMBERS[kind.type_name].fullmatch, query)
        )
        return frozenset(query) if is_plain else None


def _attempts(held: Held, requests: dict[int, Request], spare: int) -> dict[int, Attempt]:
    summary, asks = held.parts[0].summary, {}
    for place, (query, radius, k, *_) in requests.items():
        if summary.takes(query):
            aim, k = summary.aim(query), k + spare if k else 0
            limit = math.inf if radius is None else aim.limit(radius)
            asks[place] = Ask(aim, k, limit, most_fetched(held.rows) + 2 * k)
    found = zip(asks.items(), held.choose([*asks.values()]), strict=True)
    return {place: Attempt(requests[place], ask.aim, chosen) for (place, ask), chosen in found if chosen}
