"""Running the statements of a search on the server."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Connection, TextClause

from fmindex import limits
from fmindex.errors import InputError
from fmindex.mapping.base import Probes
from fmindex.store import values
from fmindex.store.definitions.catalog import Entry
from fmindex.store.definitions.names import key_aliases
from fmindex.store.searching import selects
from fmindex.store.searching.selects import AnyResult, Parameters, Request
from fmindex.store.session import STREAMED_ROWS, in_transaction

type Report = dict[str, Any]  # how many rows each stage left, and any `scan_reason`

STEP = "fmindex_step"  # an execution option that names a statement for `explain`


class Match(NamedTuple):
    """A row that a search found. `key` is a tuple where the table's key has several columns."""

    key: Any
    distance: float


class Row(NamedTuple):
    """A live row that may match."""

    key: Any
    value: Any
    rank: int  # by key, in the server's order
    bound: float = 0.0  # on the distance between its image and the probe
    is_after_page: bool = True  # whether its key comes after that of the request's `after`


class Statements:
    """Each statement carries the token of the index's definition, and is refused if that has changed."""

    def __init__(self, entry: Entry) -> None:
        self._definition = entry.definition
        self._token = entry.token
        self._aliases = key_aliases(len(entry.definition.source.keys))
        self._key = values.key_decoder(entry.definition)

    def search(self, connection: Connection, request: Request) -> tuple[list[Match], Report]:
        """The whole search, under a metric that the server computes."""
        shape = selects.shape(request)
        sql = selects.rendered(self._definition, "index/statements.sql", "matches_for_python", *shape)
        parameters = selects.parameters(request, self._token)
        rows = list(self._run(connection, request, sql, parameters, ["distance", "report"], {STEP: "search"}))
        report = _checked(rows.pop()[-1]) if rows and rows[-1][-1] else {}
        limits.require_matches(len(rows))
        return [Match(self._key(row), values.double(row[-2])) for row in rows], report

    @contextmanager
    def candidates(
        self,
        connection: Connection,
        request: Request,
        fit: str | None,
        probe: Probes | None,
        radius: float,
        seeds: int | None,
    ) -> Iterator[tuple[Report, Iterator[list[Row]]]]:
        """In batches, the rows that may be within the radius by rising bound, or so many `seeds`."""
        is_filtered, _, is_paged = selects.shape(request)
        sql = selects.rendered(self._definition, "index/candidates.sql", "for_python", is_filtered, is_paged)
        parameters = {
            "expected": request.expected,
            "definition_token": self._token,
            "fit": probe and fit,
            "low_head": probe and values.as_text(probe.low.head[0]),
            "high_head": probe and values.as_text(probe.high.head[0]),
            "low_image": probe and values.as_text(probe.low.best[0]),
            "high_image": probe and values.as_text(probe.high.best[0]),
            "reach": probe and float(probe.reach(radius)[0]),
            "seeds": seeds,
        }
        columns = ["value", "bound", "rank", "is_after_page", "report"]
        options = {STEP: "seeds"} if seeds else {STEP: "candidates", "yield_per": STREAMED_ROWS}
        decode = values.decoder(connection, self._definition)

        def rows(found: Sequence[Any]) -> list[Row]:
            return [Row(self._key(it), decode(it[-5]), it[-3], values.double(it[-4]), it[-2]) for it in found]

        with (
            nullcontext() if seeds else in_transaction(connection),
            self._run(connection, request, sql, parameters, columns, options) as result,
        ):
            found = iter(result)
            yield _checked(next(found)[-1]), map(rows, batched(found, STREAMED_ROWS, strict=False))

    def _run(
        self,
        connection: Connection,
        request: Request,
        sql: TextClause,
        parameters: Parameters,
        columns: Sequence[str],
        options: dict[str, Any],
    ) -> AnyResult:
        if request.filtered_rows is None:
            return connection.execute(sql, parameters, execution_options=options)
        selected = selects.untyped_columns(*self._aliases, *columns)
        statement = selects.with_filtered_rows(sql, parameters, selected, request)
        return (request.execute or connection.execute)(statement, execution_options=options)


def _checked(sent: str) -> Report:
    report = {name: value for name, value in json.loads(sent).items() if value is not None}
    if problem := report.get("problem"):
        raise InputError(problem)
    return report
