"""Reading a compressed matrix from Python."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.errors import InputError, NoSuchIndexError
from fmindex.mapping.base import Floats
from fmindex.store import binary
from fmindex.store.datasets import matrices
from fmindex.store.session import Bind, connected, message, sqlstate
from fmindex.store.values import as_text, double

Place = int | str


@dataclass(frozen=True)
class Matrix:
    """Rows and columns go by their numbers, from 0, or by their labels."""

    name: str

    def cell(self, connection: Bind, row: Place, column: Place) -> float:
        with self._on(connection) as opened:
            (row,), (column,) = self._numbers(opened, "row", [row]), self._numbers(opened, "column", [column])
            return double(self._call(opened, "cell", row=row, column=column))

    def row(self, connection: Bind, row: Place) -> Floats:
        with self._on(connection) as opened:
            return binary.vector(
                self._call(opened, "row", row=self._numbers(opened, "row", [row])[0])
            ).astype(float)

    def sum(
        self,
        connection: Bind,
        rows: Iterable[Place] | Place | None = None,
        columns: Iterable[Place] | Place | None = None,
    ) -> float:
        """Of the cells in these rows and columns, each taken once. None stands for all."""
        with self._on(connection) as opened:
            chosen = {
                f"{what}s": None if given is None else as_text(self._numbers(opened, what, given))
                for what, given in (("row", rows), ("column", columns))
            }
            return double(self._call(opened, "sum", **chosen))

    def drop(self, connection: Bind) -> None:
        with self._on(connection) as opened:
            if not matrices.exists(opened, self.name):
                raise self._missing()
            matrices.drop(opened, self.name)

    @contextmanager
    def _on(self, bind: Bind) -> Iterator[Connection]:
        with connected(bind, f'read "{self.name}"') as connection:
            try:
                yield connection
            except DBAPIError as error:
                if sqlstate(error) == "22023":
                    raise InputError(message(error)) from None
                if sqlstate(error) in ("3F000", "42883"):
                    raise self._missing() from None
                raise

    def _missing(self) -> NoSuchIndexError:
        return NoSuchIndexError(f'There is no matrix "{self.name}": compress one under that name.')

    def _call(self, connection: Connection, macro: str, **parameters: Any) -> Any:
        return connection.execute(matrices.statement(self.name, macro), parameters).scalar_one()

    def _numbers(self, connection: Connection, what: str, given: Any) -> list[int]:
        places = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if not all(isinstance(place, str | Integral) for place in places):
            raise InputError(f"A {what} goes by its number or its label: pass an int or a str.")
        numbers = [int(place) for place in places if not isinstance(place, str)]
        if labels := [place for place in places if isinstance(place, str)]:
            numbers += connection.execute(
                matrices.statement(self.name, "numbers", what), {"labels": as_text(labels)}
            ).scalars()
        return numbers
