"""Running the statements of a search."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Result, select

from fmindex import limits
from fmindex.errors import InputError
from fmindex.mapping.base import Probes
from fmindex.store.definitions.definition import Definition
from fmindex.store.searching import selects
from fmindex.store.searching.selects import Parameters, Request
from fmindex.store.session import atomic, is_autocommit, run
from fmindex.store.values import as_text, decoder

Report = dict[str, Any]
STREAMED_ROWS = 500


class Candidate(NamedTuple):
    key: Any
    value: Any
    bound: float
    rank: int  # by key, in the server's order
    later: bool  # whether the key comes after that of the request's `after`


class Calls:
    """An index's statements."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self._declared = definition.declaration
        self._sql = definition.sql("index/calls.sql")
        self._decode = decoder(definition)
        self._width = len(definition.source.keys)

    def search(self, connection: Connection, request: Request) -> tuple[Iterable[tuple[Any, float]], Report]:
        """The whole search, in one statement."""
        rows = list(connection.execute(*self._search(request)).all())
        limits.require_matches(len(rows) - request.explaining)
        report = _checked(rows.pop().report) if rows and rows[-1].report else {}
        return map(itemgetter(0 if self._width == 1 else slice(self._width), self._width), rows), report

    def fit_id(self, connection: Connection) -> str | None:
        return connection.execute(selects.rendered(self._declared, "index/calls.sql", "fit_id")).scalar()

    @contextmanager
    def candidates(
        self,
        connection: Connection,
        request: Request,
        fit: str | None,
        probe: Probes | None,
        wanted: int | None = None,
    ) -> Iterator[tuple[Report, Iterator[list[Candidate]]]]:
        """In batches, the rows that may be within the radius, by rising bound, or `wanted` that are near."""
        parameters = {
            "expected": request.expected,
            "fit": probe and fit,
            "low_head": probe and as_text(probe.low.head[0]),
            "high_head": probe and as_text(probe.high.head[0]),
            "low_image": probe and as_text(probe.low.best[0]),
            "high_image": probe and as_text(probe.high.best[0]),
            "reach": probe and float(probe.reach(request.radius or 0)[0]),
            "wanted": wanted,
        }
        statement = self._candidates(request, parameters)
        with streamed(connection, *statement) if wanted is None else connection.execute(*statement) as rows:
            report = _checked(next(rows).report)
            yield report, ([self._candidate(row) for row in part] for part in rows.partitions(STREAMED_ROWS))

    def value_of_row(self, connection: Connection, key: Sequence[str]) -> Any:
        names = self._declared.key
        if len(key) != len(names):
            raise InputError(f"The key is ({', '.join(names)}): give one value for each column.")
        aliases = (column.alias for column in self.definition.names.keys)
        value = run(connection, self._sql.value_of_row(), **dict(zip(aliases, key, strict=True))).scalar()
        if value is None:
            raise InputError(f"No row with the key {', '.join(key)} has a value: choose another.")
        return self._decode(value)

    def value_of_text(self, connection: Connection, typed: str) -> Any:
        """A typed query. Text and vectors are taken as they are; the server reads any other type."""
        if self.definition.traits.reads != "any" or self.definition.source.value.type.is_floats:
            return typed
        return run(connection, self._sql.value_of_text(), text=typed).scalar()

    def explained(self, connection: Connection, request: Request, report: Report) -> str:
        """The statement that was sent, and those that its functions ran."""
        sent, _ = self._search(request) if self.definition.traits.in_sql else self._candidates(request, {})
        inside = self._sql.explained(
            report.get("leaves") is not None,
            request.kept is None,
            report.get("reason") is None,
            request.k is not None,
        )
        return f"{sent.compile(connection)};\n\n{inside.strip()}"  # type: ignore[attr-defined]

    def _search(self, request: Request) -> tuple[Executable, Parameters]:
        if request.kept is None:
            statement = selects.rendered(self._declared, "index/calls.sql", "search", True)
            return statement, selects.parameters(self._declared, request)
        found = selects.found(self._declared, request, fetched=True)
        return select(found).order_by(found.c.distance, *found.c[: self._width]), {}

    def _candidates(self, request: Request, parameters: Parameters) -> tuple[Executable, Parameters]:
        if request.kept is None:
            return selects.rendered(self.definition, "index/candidates.sql", "of_all"), parameters
        sql = selects.rendered(self.definition, "index/candidates.sql", "of_kept", request.after is not None)
        found = selects.subquery(sql, parameters, self._width, (*Candidate._fields[1:], "report"), request)
        return select(found).order_by(found.c.bound.nulls_first(), found.c.rank), {}

    def _candidate(self, row: Any) -> Candidate:
        return Candidate(self._key(row), self._decode(row.value), *row[-4:-1])

    def _key(self, row: Sequence[Any]) -> Any:
        return row[0] if self._width == 1 else tuple(row[: self._width])


def _checked(report: Report | str) -> Report:
    read: Report = json.loads(report) if isinstance(report, str) else report
    if problem := read.get("problem"):
        raise InputError(problem)
    return read


@contextmanager
def streamed(
    connection: Connection, statement: Executable, parameters: Parameters, at_once: int = STREAMED_ROWS
) -> Iterator[Result[*tuple[Any, ...]]]:
    """A cursor keeps the rows out of memory, but it needs a transaction."""
    with (
        atomic(connection) if is_autocommit(connection) else nullcontext(),
        connection.execute(statement, parameters, execution_options={"yield_per": at_once}) as result,
    ):
        yield result
