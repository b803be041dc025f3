"""The search's one loop in Python: take a radius from seeds, find candidates within it, and refine them.

Candidates come from the cache, or from the server under a distance that only Python computes.
"""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

from sqlalchemy import Connection

from fmindex import limits
from fmindex.metrics.base import Metric
from fmindex.search.refining import Bounds, Refiner, Seen
from fmindex.store.searching.selects import Request
from fmindex.store.searching.statements import Match, Report, Row
from fmindex.store.session import off_the_loop


class Answer(NamedTuple):
    matches: list[Match]
    report: Report


class LiveRows(NamedTuple):
    """The live rows that one statement gave."""

    batches: Iterable[Sequence[Row]]
    report: Report
    leave_out_none: Callable[[Refiner], bool]  # whether no row that was left out can be in this answer
    has_more_seeds: bool
    bounds: Bounds | None = None


@dataclass
class Search:
    """One request on its way through the loop. It asks next for `seeds` rows, or if None for the radius."""

    request: Request  # with its query in the form of a row
    metric: Metric
    seeds: int | None
    radius: float
    probe: Any = None  # what its source keeps of the query
    answer: Answer | None = None
    report: Report = field(default_factory=dict)
    seen: Seen = field(default_factory=dict)


class Source(Protocol):
    seeds_are_the_nearest: bool  # then more seeds settle a search sooner than a radius would

    def start(self, connection: Connection, request: Request) -> Search | None:
        """None if this source cannot serve the request."""

    def candidates(self, connection: Connection, searches: Sequence[Search]) -> Generator[LiveRows | None]:
        """What each search asks for next, or None where this source gives up."""


def run(connection: Connection, source: Source, requests: Sequence[Request]) -> list[Answer | None]:
    """Each answer rests on one statement, and so on one snapshot. Those before it only find its radius."""
    searches = [source.start(connection, request) for request in requests]
    under_way = [search for search in searches if search]
    while under_way:
        asking, under_way = under_way, []
        with closing(source.candidates(connection, asking)) as found:
            for search, candidates in zip(asking, found, strict=True):
                if candidates is not None:
                    _advance(search, _refine(connection, search, candidates), candidates, source)
                    if search.answer is None:
                        under_way.append(search)
    return [search.answer if search else None for search in searches]


def _refine(connection: Connection, search: Search, candidates: LiveRows) -> Refiner:
    are_seeds = search.seeds is not None
    refiner = Refiner(search.metric, search.request, search.radius, candidates.bounds, search.seen, are_seeds)
    for batch in candidates.batches:
        take = partial(refiner.take, batch)
        if not (take() if search.metric.in_sql else off_the_loop(connection, take)):
            break
    return refiner


def _advance(search: Search, refiner: Refiner, candidates: LiveRows, source: Source) -> None:
    """Answer the search, or say what it needs next."""
    search.report |= candidates.report
    if candidates.leave_out_none(refiner):
        search.answer = Answer(refiner.matches(), search.report | {"refined": refiner.refined})
    elif refiner.has_k and not source.seeds_are_the_nearest:
        # Any k rows that count bound the k-th distance.
        search.seeds, search.radius = None, refiner.radius
    elif search.seeds and candidates.has_more_seeds:
        search.seeds *= limits.SEED_GROWTH
    else:
        # Fewer than k rows count, or the seeds that gave the radius have changed since.
        search.seeds, search.radius = None, math.inf
