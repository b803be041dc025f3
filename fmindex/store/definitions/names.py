"""The SQL names that follow from an index's description. Templates know them as `ix`."""

from typing import NamedTuple

from fmindex.store import templates
from fmindex.store.definitions.columns import Column, Source
from fmindex.store.templates import name as quote

DEFAULT_COLLATION = ' COLLATE "default"'


class ColumnNames(NamedTuple):
    """Every string here is SQL. Where there is no connection, `index/offline.sql` works them out."""

    alias: str
    name: str
    name_as_literal: str
    type: str
    type_schema: str
    to_base_type: str  # a cast, if the column's type is a domain
    equals: str
    collate: str
    default_collation: str
    python_type: str
    vector_type: str
    native_type: str
    to_array: str
    members_type: str
    members_collation: str
    is_array: str
    is_citext: str
    is_half: str
    is_pgvector: str
    is_single: str
    length: str
    follows_settings: bool = False


TABLE_FIELDS = ColumnNames._fields[1:-1]  # those that only the table can tell


class Names(NamedTuple):
    """Unless it `is_described`, the table and the columns' TABLE_FIELDS are placeholders."""

    index_name: str
    table: str
    value: ColumnNames
    keys: list[ColumnNames]
    is_described: bool
    has_half_images: bool = False

    @property
    def name(self) -> str:
        return templates.literal(self.index_name)

    def local(self, words: str) -> str:
        """The name of an internal object. `shared/owners.sql` says why it cannot collide with another."""
        return quote(f"{self.index_name}${words}")

    def qualified(self, words: str) -> str:
        return f"fmindex.{self.local(words)}"

    def as_text(self, words: str) -> str:
        return templates.literal(templates.name_as_text("fmindex", f"{self.index_name}${words}"))

    def regclass(self, words: str) -> str:
        return f"CAST({self.as_text(words)} AS regclass)"

    def public(self, word: str) -> str:
        return quote("fmindex", f"{self.index_name}_{word}")

    def trigger(self, event: str) -> str:
        return quote(f"fmindex_{self.index_name}_{event}")


def of_source(index: str, source: Source, has_half_images: bool) -> Names:
    value, *keys = map(_of_column, aliases(len(source.keys)), source.columns, strict=True)
    return Names(
        index,
        quote(source.schema, source.table),
        value,
        keys,
        is_described=True,
        has_half_images=has_half_images,
    )


def undescribed(index: str, width: int) -> Names:
    """For a table that has not been looked at, whose key has `width` columns.

    A placeholder is its number between two NULs, which no SQL holds. The table is the first.
    """
    columns = []
    for place, alias in enumerate(aliases(width)):
        first = 2 + place * len(TABLE_FIELDS)
        fields = {field: f"\0{number}\0" for number, field in enumerate(TABLE_FIELDS, first)}
        fields["name"] = f'U&"{fields["name"]}"'
        columns.append(ColumnNames(alias, **fields, follows_settings=False))
    return Names(index, "\0" + "1" + "\0", columns[0], columns[1:], is_described=False)


def key_aliases(width: int) -> list[str]:
    return [f"k{number}" for number in range(1, width + 1)]


def aliases(width: int) -> list[str]:
    """What statements call the indexed column, and the columns of a key of this width."""
    return ["value", *key_aliases(width)]


def _of_column(alias: str, column: Column) -> ColumnNames:
    kind = column.type
    type_name = quote(kind.type_schema, kind.type_name)
    has_collation = kind.collation_name is not None
    return ColumnNames(
        alias=alias,
        name=quote(column.name),
        name_as_literal=templates.literal(column.name),
        type=type_name,
        type_schema=quote(kind.type_schema),
        to_base_type=f"::{type_name}" if kind.is_domain else "",
        equals=f"OPERATOR({quote(kind.equals_schema)}.=)",
        collate=f" COLLATE {quote(kind.collation_schema, kind.collation_name)}" if has_collation else "",
        default_collation=DEFAULT_COLLATION if has_collation else "",
        python_type="float8[]" if kind.is_floats else "float8" if kind.is_single else type_name,
        vector_type=type_name if kind.is_pgvector else "float8[]",
        native_type=quote(kind.type_schema, "vector") if kind.is_pgvector else type_name,
        to_array="::real[]" if kind.is_pgvector else "",
        members_type="text[]" if kind.is_array else "varbit",
        members_collation=DEFAULT_COLLATION if kind.is_array else "",
        is_array=str(kind.is_array).lower(),
        is_citext=str(kind.is_citext).lower(),
        is_half=str(kind.is_half).lower(),
        is_pgvector=str(kind.is_pgvector).lower(),
        is_single=str(kind.is_single).lower(),
        length=str(int(kind.length)) if kind.length else "NULL::int",
        follows_settings=kind.follows_settings,
    )
