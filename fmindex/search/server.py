"""Searching under a metric that the server computes. Its SQL does it all."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from sqlalchemy import Connection

from fmindex.ingest.recipe import Recipe
from fmindex.metrics.base import Metric
from fmindex.store.definitions.definition import Definition
from fmindex.store.searching.calls import Calls, Report
from fmindex.store.searching.selects import Request

STAGES = ("seeds", "leaves", "heads", "images", "pending", "refined")


class Match(NamedTuple):
    """`key` is a tuple where the table's key has several columns."""

    key: Any
    distance: float


class Explanation(NamedTuple):
    matches: list[Match]
    sql: str
    stages: dict[str, int]  # how many rows each stage left; for "leaves", how many leaves
    scanned_because: str | None


class Search:
    def __init__(self, definition: Definition, metric: Metric, recipe: Recipe | None) -> None:
        self.recipe = recipe
        self.definition = definition
        self._calls = Calls(definition)
        self._metric = metric

    def run(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        """The request's query has been checked by the metric."""
        rows, report = self._calls.search(connection, request)
        return [*map(Match._make, rows)], report

    def run_many(self, connection: Connection, requests: Iterable[Request]) -> list[list[Match]]:
        return [self.run(connection, request)[0] for request in requests]

    def from_memory(self, connection: Connection, requests: Sequence[Request]) -> list[list[Match] | None]:
        """The answers that a summary of the rows gives. The others are for the server."""
        return [None] * len(requests)

    def on_the_server(self, request: Request) -> AbstractContextManager[None]:
        """Counts the time of a search that a summary might have spared."""
        return nullcontext()

    def load(self, connection: Connection) -> bool:
        """Take a summary of the rows into memory, if this search can use one."""
        return False

    def explain(self, connection: Connection, request: Request) -> Explanation:
        matches, report = self.run(connection, request._replace(explaining=True))
        stages = {stage: report[stage] for stage in STAGES if stage in report} | {"matches": len(matches)}
        return Explanation(
            matches, self._calls.explained(connection, request, report), stages, report.get("reason")
        )
