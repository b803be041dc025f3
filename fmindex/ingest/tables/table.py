"""The tables that `add` makes and fills."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.ingest.readers.sheet import Batch
from fmindex.ingest.recipe import Recipe
from fmindex.metrics.bits import Bits
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.session import run, run_script

LOCK_CLASS = int.from_bytes(b"fmad")  # sets our advisory locks apart from an application's
LENGTH_FUNCTIONS = {"_float4": "cardinality", "_float8": "cardinality", "varbit": "length"}


class Origin(NamedTuple):
    """Where a row came from."""

    label: str | None
    path: str | None
    place: int | None


class Table(NamedTuple):
    schema: str | None
    name: str
    recipe: Recipe
    type: str  # of the column `value`

    @staticmethod
    def lock(connection: Connection, name: str) -> None:
        """Keep other adds off this table, made or not, until the transaction ends. All other writers pass."""
        run(connection, _sql().lock(), kind=LOCK_CLASS, key=zlib.crc32(name.encode()) >> 1)

    @classmethod
    def find(cls, connection: Connection, schema: str | None, name: str) -> Self | None:
        as_text = templates.name_as_text(schema, name)
        found = run(connection, _sql().find(), table=as_text).one()
        if not found.is_there:
            return None
        recipe = Recipe.of_comment(found.comment)
        if recipe is None:
            raise InputError(
                f'The table "{name}" was not made by add: pick another name, or index it with create.'
            )
        return cls(found.schema, name, recipe, found.type)

    @classmethod
    def create(cls, connection: Connection, name: str, recipe: Recipe, column_type: str) -> Self:
        script = _sql().create(templates.name(name), column_type, recipe.is_by_file, recipe.comment())
        run_script(connection, script)
        made = cls.find(connection, None, name)
        assert made is not None
        return made

    @property
    def sql_name(self) -> str:
        return templates.name(self.schema, self.name)

    def record(self, connection: Connection, recipe: Recipe) -> Self:
        """Store this recipe in place of the table's own. Gives the table with it."""
        run_script(connection, _sql().record(self.sql_name, recipe.comment()))
        return self._replace(recipe=recipe)

    def widen(self, connection: Connection) -> None:
        """Turn a column of real[] into double precision[], which rewrites the table."""
        run(connection, _sql().widen(self.sql_name))

    def stamps(self, connection: Connection) -> dict[str, str | None]:
        """By path. A file with no stamp must be read again."""
        return {row[0]: row[1] for row in run(connection, _sql().stamps(self.sql_name))}

    def lengths(self, connection: Connection, max_rows: int | None = None) -> Counter[int]:
        """How many arrays or hashes have each length."""
        if self.type not in LENGTH_FUNCTIONS:
            return Counter()
        sql = _sql().lengths(self.sql_name, LENGTH_FUNCTIONS[self.type])
        return Counter({row.length: row.rows for row in run(connection, sql, max_rows=max_rows)})

    def forget(self, connection: Connection, paths: Sequence[str]) -> None:
        """Delete these files' rows."""
        if paths:
            run(connection, _sql().forget(self.sql_name), paths=list(paths))

    def next_id(self, connection: Connection) -> int:
        return int(run(connection, _sql().next_id(self.sql_name)).scalar_one())

    def ids_by_place(self, connection: Connection, path: str) -> dict[int, list[int]]:
        """The keys of this file's rows. The windows of several series share their places."""
        return {row.place: row.ids for row in run(connection, _sql().ids_by_place(self.sql_name), path=path)}

    def write_files(self, connection: Connection, files: Sequence[tuple[str, Any, str]]) -> None:
        """Each is a path, a value and a stamp."""
        with self._copy(connection, ["text"]) as copy:
            for path, value, stamp in files:
                copy.write_row((path, self._encoded(value), stamp))

    def write_rows(
        self, connection: Connection, batch: Batch, path: str | None, stamp: str | None, ids: Iterator[int]
    ) -> None:
        with self._copy(connection, ["int8", "text", "text", "int8"]) as copy:
            for place, label, value in zip(*batch, strict=True):
                copy.write_row((next(ids), label, path, place, self._encoded(value), stamp))

    def analyze(self, connection: Connection) -> None:
        run(connection, _sql().analyze(self.sql_name))

    def origins(self, connection: Connection, ids: Sequence[int]) -> dict[int, Origin]:
        return {
            key: Origin(*rest) for key, *rest in run(connection, _sql().origins(self.sql_name), ids=list(ids))
        }

    def _copy(self, connection: Connection, first_types: list[str]) -> AbstractContextManager[Any]:
        own = {"text": "text", "_text": "text[]", "jsonb": "jsonb"}.get(self.type, "bytea")
        sql = _sql().copy(self.sql_name, self.recipe.is_by_file)
        return copying(connection, sql, [*first_types, own, "text"])

    def _encoded(self, value: Any) -> Any:
        if value is None:
            return None
        if self.type in ("_float4", "_float8"):
            return binary.float_array(value, single=self.type == "_float4")
        if self.type == "varbit":
            return value.length.to_bytes(4) + value.packed
        if self.type == "int8":
            return value.packed if isinstance(value, Bits) else value.to_bytes(8, signed=True)
        return value


def _sql() -> Any:
    return templates.fixed("added.sql")
