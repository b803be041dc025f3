"""The parts of a model's statements that SQLAlchemy has no words for."""

from typing import Any

from sqlalchemy import (
    Boolean,
    ColumnClause,
    ColumnElement,
    Dialect,
    Double,
    Numeric,
    Table,
    TypeDecorator,
    cast,
    func,
    type_coerce,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler


class ExactDouble(TypeDecorator[float]):
    """A float that is fetched with all its digits, which a session with extra_float_digits = 0 would round.

    It travels as a numeric, and not in binary, since a statement may sort by its label.
    """

    impl = Double
    cache_ok = True

    def column_expression(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return type_coerce(cast(func.fmindex.exact_text(column), Numeric), self)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Any:
        return lambda sent: None if sent is None else float(sent)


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
