"""Searching one index: choosing where each request is answered, and noticing when the index has changed."""

import time
from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from fmindex.errors import InputError, ServerError
from fmindex.metrics.base import Metric
from fmindex.search import loop
from fmindex.search.from_cache import CacheSource
from fmindex.search.from_server import ServerSource
from fmindex.search.loop import Answer
from fmindex.store.definitions import catalog
from fmindex.store.definitions.definition import require_metric
from fmindex.store.searching.recording import recorded
from fmindex.store.searching.selects import Request
from fmindex.store.searching.statements import Match, Statements
from fmindex.store.session import Bind, connected

STAGES = ("cache", "seeds", "leaves", "heads", "images", "pending", "refined")
BATCH = 32  # how many queries share a statement
# After so many searches in a row that the cache could not answer, the next few go straight to the server.
MOST_MISSES = 3
SEARCHES_PAST_THE_CACHE = 8


class Explanation(NamedTuple):
    """A search's matches, and how it found them."""

    matches: list[Match]
    sql: str  # the statements that were sent
    stages: dict[str, int]  # how many rows each stage left, or for "leaves" how many leaves
    scanned_because: str | None


class Searcher:
    """An index in one database, for as long as its definition stays the same."""

    def __init__(self, entry: catalog.Entry, metric: Metric, memory_mb: float = 0) -> None:
        self.entry = entry
        self._metric = metric
        self._statements = Statements(entry)
        self._server = ServerSource(entry.definition, metric, self._statements)
        self._cached: CacheSource | None = None
        if memory_mb and metric.is_cacheable:
            self._cached = CacheSource(entry, metric, int(min(memory_mb, 1e9) * 1e6))
        self._misses = self._past_the_cache = 0

    def search(self, connection: Connection, request: Request) -> list[Match]:
        return self._answers(connection, [request])[0].matches

    def search_many(self, connection: Connection, requests: Sequence[Request]) -> list[list[Match]]:
        batches = batched(requests, BATCH, strict=False)
        return [answer.matches for batch in batches for answer in self._answers(connection, batch)]

    def explain(self, connection: Connection, request: Request) -> Explanation:
        with recorded(connection) as statements:
            ((matches, report),) = self._answers(connection, [request._replace(explaining=True)])
        stages = {stage: report[stage] for stage in STAGES if stage in report} | {"matches": len(matches)}
        return Explanation(matches, "\n\n".join(statements), stages, report.get("scan_reason"))

    def load(self, connection: Connection) -> bool:
        """Read the rows into the cache now. False if there can be none."""
        return self._cached is not None and self._cached.cache.load(connection)

    def _answers(self, connection: Connection, requests: Sequence[Request]) -> list[Answer]:
        """The requests' queries have been checked by the metric."""
        answers = zip(requests, self._from_cache(connection, requests), strict=True)
        return [answer or self._from_server(connection, request) for request, answer in answers]

    def _from_cache(self, connection: Connection, requests: Sequence[Request]) -> Sequence[Answer | None]:
        unanswered = [None] * len(requests)
        if self._cached is None or not self._cached.takes(requests[0]):
            return unanswered
        if self._cached.cache.rows is None and not self._cached.cache.load_if_due(connection):
            return unanswered
        if self._past_the_cache > 0:
            self._past_the_cache -= 1
            return unanswered
        answers = loop.run(connection, self._cached, requests)
        self._misses = 0 if any(answers) else self._misses + 1
        if self._misses >= MOST_MISSES:
            self._past_the_cache = SEARCHES_PAST_THE_CACHE
        return answers

    def _from_server(self, connection: Connection, request: Request) -> Answer:
        start = time.perf_counter()
        if self._metric.in_sql:
            answer = Answer(*self._statements.search(connection, request))
        else:
            (found,) = loop.run(connection, self._server, [request])
            assert found is not None  # the server never gives up
            answer = found
        if self._cached and self._cached.takes(request):
            self._cached.cache.seconds_on_server += time.perf_counter() - start
        return answer


class Searchers:
    """One index's Searcher in each database where it has been used."""

    def __init__(self, name: str, metric: Metric, memory_mb: float) -> None:
        self._name = name
        self._metric = metric
        self._memory_mb = memory_mb
        self._opened: WeakKeyDictionary[Engine, Searcher] = WeakKeyDictionary()
        self._failed: set[Searcher] = set()

    def run[T](self, bind: Bind, work: Callable[[Connection, Searcher], T]) -> T:
        """Do the work. If it fails because the index has been made anew meanwhile, do it again on that."""
        searcher = None
        try:
            with connected(bind, f'search "{self._name}"') as connection:
                searcher = self._opened.get(connection.engine)
                if searcher is None or searcher in self._failed:
                    searcher = self._open(connection)
                return work(connection, searcher)
        except (InputError, ServerError) as error:
            if searcher is None:
                raise
            self._failed.add(searcher)
            if isinstance(error, ServerError) and not isinstance(bind, Engine):
                raise  # the caller's transaction can run nothing more
            with connected(bind, f'search "{self._name}"') as connection:
                present = self._open(connection)
                if present is searcher:
                    raise
                return work(connection, present)

    def forget(self) -> None:
        self._opened.clear()

    def _open(self, connection: Connection) -> Searcher:
        """If the index is as it was, its searcher stays, and keeps its cache."""
        entry = catalog.present_entry(connection, self._name)
        require_metric(entry.definition, self._metric)
        searcher = self._opened.get(connection.engine)
        self._failed -= {searcher}
        if searcher is None or searcher.entry.token != entry.token:
            searcher = self._opened[connection.engine] = Searcher(entry, self._metric, self._memory_mb)
        return searcher
