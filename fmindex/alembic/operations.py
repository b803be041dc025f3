"""`op.create_similarity_index` and `op.drop_similarity_index`. Neither reads a row of the table."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

from alembic.autogenerate import renderers
from alembic.operations import MigrateOperation, Operations
from alembic.runtime.migration import MigrationContext

from fmindex import metrics
from fmindex.errors import InputError
from fmindex.metrics.base import Geometry, Metric
from fmindex.metrics.custom import check_geometry
from fmindex.store.definitions import objects, offline, schema
from fmindex.store.definitions.definition import Declaration, key_columns
from fmindex.store.session import connected

_has_schema: WeakSet[MigrationContext] = WeakSet()  # the offline runs that have printed it


@Operations.register_operation("create_similarity_index")
class CreateSimilarityIndexOp(MigrateOperation):
    def __init__(self, declared: Declaration) -> None:
        self.declared = declared

    @classmethod
    def create_similarity_index(
        cls,
        operations: Operations,
        name: str,
        table: str,
        column: str,
        *,
        metric: Any,
        key: Any = None,
        schema: Any = None,
        method: str = "auto",
        geometry: Any = None,
    ) -> None:
        """The arguments are those of `fmindex.Index`. A Python function may go by its name and `geometry`."""
        operations.invoke(cls(_declare(name, table, column, metric, key, schema, method, geometry)))

    def reverse(self) -> DropSimilarityIndexOp:
        return DropSimilarityIndexOp(self.declared.name, self.declared)

    def to_diff_tuple(self) -> tuple[str, Declaration]:
        return "add_similarity_index", self.declared


@Operations.register_operation("drop_similarity_index")
class DropSimilarityIndexOp(MigrateOperation):
    def __init__(self, name: str, declared: Declaration | None = None) -> None:
        self.name = name
        self.declared = declared

    @classmethod
    def drop_similarity_index(cls, operations: Operations, name: str) -> None:
        operations.invoke(cls(name))

    def reverse(self) -> CreateSimilarityIndexOp:
        if self.declared is None:
            raise InputError(f'What "{self.name}" was is not known here: write its downgrade by hand.')
        return CreateSimilarityIndexOp(self.declared)

    def to_diff_tuple(self) -> tuple[str, str]:
        return "remove_similarity_index", self.name


def _declare(
    name: str,
    table: str,
    column: str,
    metric: str | Metric,
    key: str | Sequence[str] | None,
    schema_name: str | None,
    method: str,
    geometry: Geometry | None,
) -> Declaration:
    if geometry is None or isinstance(metric, Metric):
        known = metrics.resolve(metric)
        metric, geometry = known.name, known.geometry
    else:
        check_geometry(geometry)
    return Declaration(name, metric, geometry, method, schema_name, table, column, key_columns(key))


@Operations.implementation_for(CreateSimilarityIndexOp)
def _create(operations: Operations, operation: CreateSimilarityIndexOp) -> None:
    context = operations.get_context()
    if not context.as_sql:
        with connected(operations.get_bind(), f'create "{operation.declared.name}"') as connection:
            objects.create(connection, operation.declared)
        return
    if context not in _has_schema:
        _has_schema.add(context)
        _print(context, schema.upgrade_script(always=False))
    _print(context, offline.create(operation.declared))


@Operations.implementation_for(DropSimilarityIndexOp)
def _drop(operations: Operations, operation: DropSimilarityIndexOp) -> None:
    context = operations.get_context()
    if context.as_sql:
        _print(context, offline.drop(operation.name))
        return
    with connected(operations.get_bind(), f'drop "{operation.name}"') as connection:
        objects.drop(connection, operation.name)


def _print(context: MigrationContext, script: str) -> None:
    """As it is. `op.execute` would double each percent sign for some drivers."""
    context.impl.static_output(f"{script.strip()};")


@renderers.dispatch_for(CreateSimilarityIndexOp)
def _render_create(context: Any, operation: CreateSimilarityIndexOp) -> str:
    declared = operation.declared
    options = {
        "metric": declared.metric_name,
        "geometry": declared.geometry,
        "key": list(declared.key),
        "schema": declared.schema,
        "method": None if declared.method == "auto" else declared.method,
    }
    given = [*map(repr, (declared.name, declared.table, declared.column))]
    given += [f"{option}={value!r}" for option, value in options.items() if value]
    return f"{_prefix(context)}create_similarity_index({', '.join(given)})"


@renderers.dispatch_for(DropSimilarityIndexOp)
def _render_drop(context: Any, operation: DropSimilarityIndexOp) -> str:
    return f"{_prefix(context)}drop_similarity_index({operation.name!r})"


def _prefix(context: Any) -> str:
    return context.opts["alembic_module_prefix"] or ""
