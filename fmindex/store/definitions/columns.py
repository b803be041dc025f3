"""The user's table, as the server describes it."""

import json
from dataclasses import dataclass, field
from typing import Any

# The types whose text goes by settings of the session, in ways that a driver cannot undo.
FOLLOWING_SETTINGS = ("float4", "float8", "interval", "timestamptz", "tstzrange", "tstzmultirange")


@dataclass(frozen=True)
class Type:
    type_schema: str
    type_name: str
    shown_as: str
    is_array: bool
    is_domain: bool  # the other fields are then of its base type
    length: int | None  # of a pgvector column that fixes it
    equals_schema: str
    collation_schema: str | None
    collation_name: str | None
    # Whether the type is pgvector's, of a version with halfvec. An update of pgvector changes no index.
    has_halfvec: bool = field(compare=False)

    @property
    def is_pgvector(self) -> bool:
        return self.type_name in ("vector", "halfvec")

    @property
    def is_half(self) -> bool:
        return self.type_name == "halfvec"

    @property
    def is_citext(self) -> bool:
        return self.type_name == "citext"

    @property
    def follows_settings(self) -> bool:
        return self.type_name in FOLLOWING_SETTINGS

    @property
    def is_single(self) -> bool:
        return self.is_pgvector or self.type_name in ("_float4", "float4")

    @property
    def is_floats(self) -> bool:
        return self.is_pgvector or self.type_name in ("_float4", "_float8")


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


def source_of(row: Any) -> Source:
    """From a row of the catalog, or of `fmindex.describe`."""
    types = (Type(**stored) for stored in json.loads(row.column_types))
    value, *keys = map(Column, row.column_names, row.column_numbers, types, strict=True)
    return Source(row.table_schema, row.table_name, value, tuple(keys))
