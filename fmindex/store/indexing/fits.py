"""Storing and loading a fitted mapping, with its pivot rows."""

from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple

from sqlalchemy import Connection

from fmindex.metrics.base import Fit, Fitting
from fmindex.store import binary
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing.reader import Sampled
from fmindex.store.searching import selects
from fmindex.store.session import run
from fmindex.store.values import as_text, decoder


class StoredFit(NamedTuple):
    id: str
    fit: Fit

    def in_memory(self) -> StoredFit:
        return self._replace(fit=self.fit._replace(mapping=self.fit.mapping.in_memory))


def save(connection: Connection, definition: Definition, fitting: Fitting, sample: Sequence[Sampled]) -> None:
    sql = definition.sql("index/fit.sql")
    for name, numbers in fitting.mapping.parameters().items():
        run(
            connection,
            sql.save_parameter(),
            name=name,
            shape=list(numbers.shape),
            numbers=as_text(numbers.ravel()),
        )
    if statement := sql.save_axes().strip():
        run(connection, statement)
    for number, pivot in enumerate(fitting.pivots):
        run(connection, sql.save_pivot(), number=number, part=sample[pivot].part, place=sample[pivot].place)


def present_id(connection: Connection, definition: Definition) -> str | None:
    return connection.execute(selects.rendered(definition, "index/statements.sql", "fit_id")).scalar()


def load(connection: Connection, definition: Definition) -> StoredFit | None:
    """None if there is no mapping, none that this caller may see, or one with other fields than today's."""
    rows = run(connection, definition.sql("index/statements.sql").fit()).all()
    if not rows or rows[0].id is None:
        return None
    parameters = {
        row.name: binary.vector(row.numbers).astype(float).reshape(row.shape)[()] for row in rows if row.name
    }
    decode = decoder(connection, definition)
    pivots = [decode(row.value) for row in rows if not row.name]
    if not parameters.keys() >= {field.name for field in fields(definition.mapping)}:
        return None
    mapping = definition.mapping.from_parameters(parameters)
    return StoredFit(rows[0].id, Fit(rows[0].method, mapping, pivots))
