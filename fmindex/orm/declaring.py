"""Declaring an index on a model, so that it comes and goes with the model's table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from inspect import getattr_static
from typing import Any

from sqlalchemy import Column, Connection, MetaData, Table, event, inspect
from sqlalchemy.orm import Mapper

from fmindex import metrics
from fmindex.errors import InputError
from fmindex.index import MEMORY_MB, Index
from fmindex.metrics.base import Metric
from fmindex.orm.searching import ModelIndex
from fmindex.store.definitions import catalog, objects, source
from fmindex.store.definitions.definition import Declaration
from fmindex.store.session import translate_errors

INFO_KEY = "fmindex"


class SimilarityIndex:
    """An index on one column of a model, named after the table and the attribute unless `name` is given.

    `metric`, `method` and `memory_mb` are as for `Index`. On a mixin, each model gets an index of its own.
    """

    def __init__(
        self,
        column: str,
        *,
        metric: str | Metric,
        method: str = "auto",
        name: str | None = None,
        memory_mb: float = MEMORY_MB,
    ) -> None:
        self._column = column
        self._metric = metrics.resolve(metric)
        self._method = method
        self._name = name
        self._memory_mb = memory_mb
        self._attribute = ""
        self._models: dict[type, ModelIndex[Any]] = {}

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute
        event.listen(owner, "after_mapper_constructed", self._attach, propagate=True)

    def __get__[T](self, instance: object, owner: type[T]) -> ModelIndex[T]:
        # SQLAlchemy reads a class's attributes before it has mapped the class.
        return self._models.get(owner, self)  # type: ignore[arg-type]

    def _attach(self, mapper: Mapper[Any], model: type) -> None:
        if getattr_static(model, self._attribute) is not self:  # a subclass has overridden it
            return
        value = self._find_column(mapper)
        table = value.table
        keys = [key for key in mapper.primary_key if key.table is table] or list(table.primary_key)
        index = Index(
            self._name or f"{table.name}_{self._attribute}",
            schema=table.schema and str(table.schema),
            table=str(table.name),
            column=str(value.name),
            key=[str(key.name) for key in keys],
            metric=self._metric,
            method=self._method,
            memory_mb=self._memory_mb,
        )
        self._models[model] = ModelIndex(model, index, value, keys)
        _register(value, index.declaration)

    def _find_column(self, mapper: Mapper[Any]) -> Column[Any]:
        columns = {name: column for name, column in mapper.columns.items() if isinstance(column, Column)}
        found = ({column.name: column for column in columns.values()} | columns).get(self._column)
        if found is None:
            raise InputError(
                f'{mapper.class_.__name__} has no column "{self._column}": choose from {", ".join(columns)}.'
            )
        return found


def declared_in(metadata: MetaData) -> Iterator[tuple[Table, Declaration]]:
    return ((table, index) for table in metadata.tables.values() for index in _declared_on(table))


def _declared_on(table: Table) -> list[Declaration]:
    return [index for column in table.columns for index in column.info.get(INFO_KEY, {}).values()]


def _register(column: Column[Any], index: Declaration) -> None:
    """In the column's `info`, since Alembic would write a table's into the migration."""
    table = column.table
    for _, other in declared_in(table.metadata):
        if other.name == index.name and other != index:
            raise InputError(f'Two indexes would be named "{index.name}": give one of them another name=.')
    column.info = column.info | {INFO_KEY: column.info.get(INFO_KEY, {}) | {index.name: index}}
    _listen_once(table, "after_create", _create)
    _listen_once(table, "before_drop", _drop)
    _listen_once(table.metadata, "after_create", _create_all)


def _listen_once(target: Table | MetaData, moment: str, listener: Callable[..., None]) -> None:
    if not event.contains(target, moment, listener):
        event.listen(target, moment, listener)


def _create(table: Table, connection: Connection, **_: Any) -> None:
    for index in _to_keep(table, connection):
        wanted = replace(index, schema=connection.schema_for_object(table))
        with translate_errors(f'create "{index.name}"'):
            present = catalog.entries(connection, index.name)
            if not (present and source.is_as_declared(connection, present[0].definition, wanted)):
                objects.create(connection, wanted)


def _create_all(metadata: MetaData, connection: Connection, **_: Any) -> None:
    """A table that was there already gets the indexes that its model has gained since."""
    for table in metadata.tables.values():
        if _to_keep(table, connection) and inspect(connection).has_table(
            table.name, connection.schema_for_object(table)
        ):
            _create(table, connection)


def _drop(table: Table, connection: Connection, **_: Any) -> None:
    for index in _to_keep(table, connection):
        with translate_errors(f'drop "{index.name}"'):
            present = catalog.entries(connection, index.name)
            if present and source.is_on(
                connection, present[0].definition, connection.schema_for_object(table), table.name
            ):
                objects.drop(connection, index.name)


def _to_keep(table: Table, connection: Connection) -> list[Declaration]:
    """None on SQLite, which tests often use in PostgreSQL's place, or on a mock that only prints DDL."""
    return (
        _declared_on(table)
        if isinstance(connection, Connection) and connection.dialect.name == "postgresql"
        else []
    )
