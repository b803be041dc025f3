"""The SQL names that follow from an index's description: what templates know as `ix`."""

from typing import NamedTuple

from fmindex.store import templates
from fmindex.store.definitions.columns import Column, Source
from fmindex.store.templates import blank, blank_name
from fmindex.store.templates import name as quote


class ColumnNames(NamedTuple):
    """Every string here is SQL. `index/offline.sql` works out the same where there is no connection."""

    alias: str
    name: str
    type: str
    type_schema: str
    equals: str
    collate: str
    python_type: str
    vector_type: str
    members_type: str
    to_array: str
    is_array: str
    is_pgvector: str
    is_single: str
    length: str


class Names(NamedTuple):
    index_name: str
    table: str
    value: ColumnNames
    keys: list[ColumnNames]

    @property
    def name(self) -> str:
        return templates.literal(self.index_name)

    @property
    def log(self) -> str:
        return f"fmindex_private.{self.local('log')}"

    def local(self, suffix: str) -> str:
        return quote(f"{self.index_name}_{suffix}")

    def qualified(self, suffix: str) -> str:
        return f"fmindex.{self.local(suffix)}"

    def trigger(self, event: str) -> str:
        return quote(f"fmindex_{self.index_name}_{event}")


def of_source(index: str, source: Source) -> Names:
    value, *keys = map(_of_column, _aliases(len(source.keys)), source.columns, strict=True)
    return Names(index, quote(source.schema, source.table), value, keys)


def with_blanks(index: str, width: int) -> Names:
    """For a table that has not been looked at, whose key has `width` columns."""
    value, *keys = (
        ColumnNames(alias, *(blank(f"{alias}.{field}") for field in ColumnNames._fields[1:]))._replace(
            name=blank_name(f"{alias}.name")
        )
        for alias in _aliases(width)
    )
    return Names(index, blank("table"), value, keys)


def _aliases(width: int) -> list[str]:
    return ["value", *(f"k{number}" for number in range(1, width + 1))]


def _of_column(alias: str, column: Column) -> ColumnNames:
    kind = column.type
    type_name = quote(kind.type_schema, kind.type_name)
    collation = (kind.collation_schema, kind.collation_name)
    return ColumnNames(
        alias=alias,
        name=quote(column.name),
        type=type_name,
        type_schema=quote(kind.type_schema),
        equals=f"OPERATOR({quote(kind.equals_schema)}.=)",
        collate=f" COLLATE {quote(*collation)}" if kind.collation_name else "",
        python_type="float8[]" if kind.is_floats else "float8" if kind.is_single else type_name,
        vector_type=type_name if kind.is_pgvector else "float8[]",
        to_array="::real[]" if kind.is_pgvector else "",
        members_type="text[]" if kind.is_array else "varbit",
        is_array=str(kind.is_array).lower(),
        is_pgvector=str(kind.is_pgvector).lower(),
        is_single=str(kind.is_single).lower(),
        length=str(int(kind.length)) if kind.length else "NULL::int",
    )
