"""Recording the statements that a search sends, in a form that can be run as it is."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from psycopg.sql import Literal
from sqlalchemy import Connection, event

from fmindex.store.searching.statements import STEP


@contextmanager
def recorded(connection: Connection) -> Iterator[list[str]]:
    """Gives a list that gains each statement, under a comment that names its step."""
    statements: list[str] = []

    def record(_connection: Any, _cursor: Any, sql: str, parameters: Any, context: Any, _many: bool) -> None:
        if step := context.execution_options.get(STEP):
            statements.append(f"-- {step}\n{_with_literals(sql, parameters).strip()};")

    event.listen(connection, "before_cursor_execute", record)
    try:
        yield statements
    finally:
        event.remove(connection, "before_cursor_execute", record)


def _with_literals(sql: str, parameters: Any) -> str:
    """psycopg's parameters go by name, and asyncpg's by number."""
    if isinstance(parameters, Mapping):
        return sql % {name: Literal(value).as_string() for name, value in parameters.items()}
    return re.sub(r"\$(\d+)", lambda found: Literal(parameters[int(found[1]) - 1]).as_string(), sql)
