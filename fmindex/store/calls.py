"""The statements of a search."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, text

from fmindex.errors import InputError
from fmindex.mapping.base import Probe
from fmindex.store.definition import Definition
from fmindex.store.session import atomic, is_autocommit, run
from fmindex.store.values import array_text, for_function

Report = dict[str, Any]
STREAMED_ROWS = 500


class Candidate(NamedTuple):
    key: Any
    value: Any
    bound: float
    rank: int  # by key, in the server's order


class Calls:
    """An index's statements, rendered once."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self._sql = definition.sql("index/calls.sql")
        self._width = len(definition.source.keys)
        query_type = "float8[]" if definition.traits.reads == "vector" else "text"
        self._search = text(self._sql.candidates() if definition.geometry else self._sql.search(query_type))
        self._fit_id = text(self._sql.fit_id())

    def search(
        self, connection: Connection, query: Any, radius: float | None, k: int | None, explaining: bool
    ) -> tuple[list[tuple[Any, float]], Report]:
        """The whole search, in one statement."""
        parameters = {
            "metric": self.definition.metric_name,
            "query": array_text(query) if isinstance(query, np.ndarray) else query,
            "radius": radius,
            "k": k,
            "explaining": explaining,
        }
        rows = list(connection.execute(self._search, parameters).all())
        report = _checked(rows.pop().report) if rows and rows[-1].report else {}
        return [(self._key(row), row[self._width]) for row in rows], report

    def fit_id(self, connection: Connection) -> str | None:
        return connection.execute(self._fit_id).scalar()

    @contextmanager
    def candidates(
        self, connection: Connection, fit: str | None, probe: Probe | None, radius: float, wanted: int | None
    ) -> Iterator[tuple[Report, Iterator[Candidate]]]:
        """The rows that may be within the radius, by rising bound, or `wanted` that are probably near."""
        parameters = {
            "fit": probe and fit,
            "head": probe and array_text(probe.head),
            "image": probe and array_text(probe.full),
            "reach": probe and probe.reach(radius),
            "wanted": wanted,
        }
        # A cursor keeps a scan's rows out of memory, but it needs a transaction.
        options = {"yield_per": STREAMED_ROWS} if wanted is None else {}
        with (
            atomic(connection) if options and is_autocommit(connection) else nullcontext(),
            connection.execute(self._search, parameters, execution_options=options) as result,
        ):
            rows = iter(result)
            yield (
                _checked(next(rows).report),
                (
                    Candidate(self._key(row), for_function(self.definition, row.value), row.bound, row.rank)
                    for row in rows
                ),
            )

    def value_of_row(self, connection: Connection, key: Sequence[str]) -> Any:
        names = [column.name for column in self.definition.source.keys]
        if len(key) != len(names):
            raise InputError(f"The key is ({', '.join(names)}): give one value for each column.")
        aliases = (column.alias for column in self.definition.names.keys)
        value = run(connection, self._sql.value_of_row(), **dict(zip(aliases, key, strict=True))).scalar()
        if value is None:
            raise InputError(f"No row with the key {', '.join(key)} has a value: choose another.")
        return value

    def value_of_text(self, connection: Connection, typed: str) -> Any:
        """A typed query. Text and vectors are taken as they are; the server reads any other type."""
        if not self.definition.geometry or self.definition.source.value.type.is_floats:
            return typed
        return run(connection, self._sql.value_of_text(), text=typed).scalar()

    def explained(self, report: Report, for_nearest: bool) -> str:
        """The statements that the search function ran."""
        inside = self._sql.explained("leaves" in report, report["reason"] is None, for_nearest)
        return f"{self._search.text};\n\n{inside.strip()}"

    def _key(self, row: Sequence[Any]) -> Any:
        return row[0] if self._width == 1 else tuple(row[: self._width])


def _checked(report: Report | str) -> Report:
    checked: Report = json.loads(report) if isinstance(report, str) else report
    if problem := checked.get("problem"):
        raise InputError(problem)
    return checked
