"""An index's frozen description, and the SQL names that follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fmindex import metrics
from fmindex.metrics.base import Geometry, Metric
from fmindex.metrics.user import UserMetric
from fmindex.store import templates
from fmindex.store.templates import name as quote

LONGEST_NAME = 48  # bytes; with our prefixes and suffixes, PostgreSQL's 63


@dataclass(frozen=True)
class Type:
    type_schema: str
    type_name: str
    shown_as: str
    is_array: bool
    length: int | None  # of a pgvector column that fixes it
    equals_schema: str
    collation_schema: str | None
    collation_name: str | None

    @property
    def is_pgvector(self) -> bool:
        return self.type_name == "vector"

    @property
    def is_single(self) -> bool:
        return self.type_name in ("vector", "_float4", "float4")

    @property
    def is_floats(self) -> bool:
        return self.type_name in ("vector", "_float4", "_float8")


@dataclass(frozen=True)
class Column:
    name: str
    number: int
    type: Type


@dataclass(frozen=True)
class Source:
    """The user's table: the indexed column, and the key."""

    schema: str
    table: str
    value: Column
    keys: tuple[Column, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.value, *self.keys)


@dataclass(frozen=True)
class Definition:
    name: str
    metric_name: str
    geometry: Geometry | None
    method: str
    source: Source

    @property
    def traits(self) -> Metric:
        """The metric as far as the database knows it. Of a user's function, that is its geometry."""
        if self.geometry is None:
            return metrics.resolve(self.metric_name)
        return UserMetric(lambda a, b: float("nan"), self.geometry)

    @cached_property
    def names(self) -> "Names":
        return Names(self)

    def render(self, template: str, **context: Any) -> str:
        return templates.render(template, ix=self.names, metric=self.traits, **context)

    def sql(self, template: str) -> Any:
        return templates.macros(template, ix=self.names, metric=self.traits)


class ColumnNames(NamedTuple):
    alias: str
    name: str
    type: str
    type_schema: str
    python_type: str
    collate: str
    equals: str
    is_pgvector: bool
    is_single: bool
    length: int | None


class Names:
    """What templates know as `ix`. Every string here is quoted SQL."""

    def __init__(self, definition: Definition) -> None:
        source, mapping = definition.source, definition.traits.mapping
        self._name = definition.name
        self.name = templates.literal(definition.name)
        self.table = quote(source.schema, source.table)
        self.log = quote("fmindex_private", f"{definition.name}_log")
        self.value = _column_names("value", source.value)
        self.keys = [_column_names(f"k{number}", key) for number, key in enumerate(source.keys, 1)]
        self.norm = mapping.norm if mapping else "l2"
        self.search_template = "index/candidates.sql" if definition.geometry else "index/search.sql"

    def local(self, suffix: str) -> str:
        return quote(f"{self._name}_{suffix}")

    def own(self, suffix: str) -> str:
        return f"fmindex.{self.local(suffix)}"

    def trigger(self, event: str) -> str:
        return quote(f"fmindex_{self._name}_{event}")


def _column_names(alias: str, column: Column) -> ColumnNames:
    kind = column.type
    type_name = quote(kind.type_schema, kind.type_name)
    collation = (kind.collation_schema, kind.collation_name)
    return ColumnNames(
        alias=alias,
        name=quote(column.name),
        type=type_name,
        type_schema=quote(kind.type_schema),
        python_type="float8[]" if kind.is_floats else "float8" if kind.is_single else type_name,
        collate=f" COLLATE {quote(*filter(None, collation))}" if kind.collation_name else "",
        equals=f"OPERATOR({quote(kind.equals_schema)}.=)",
        is_pgvector=kind.is_pgvector,
        is_single=kind.is_single,
        length=kind.length and int(kind.length),
    )
