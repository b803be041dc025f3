"""Making sure that a model's table is the one that its index is on."""

from typing import Any

from sqlalchemy import Boolean, ColumnClause, ColumnElement, Table, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler


def require_table(index_name: str, table: Table) -> ColumnElement[bool]:
    """A condition that holds or raises. The table is found as in the rest of the statement."""
    return func.fmindex.require_table(index_name, _RowType(table), type_=Boolean)


class _RowType(ColumnClause[Any]):
    inherit_cache = True

    def __init__(self, table: Table) -> None:
        super().__init__(table.fullname)
        self.of = table


@compiles(_RowType)
def _write(row_type: _RowType, compiler: SQLCompiler, **_: Any) -> str:
    """Always quoted, since more words are reserved for types than for tables."""
    schema = compiler.preparer.schema_for_object(row_type.of)
    prefix = f"{compiler.preparer.quote_schema(schema)}." if schema else ""
    return f"pg_typeof(NULL::{prefix}{compiler.preparer.quote_identifier(row_type.of.name)})"
