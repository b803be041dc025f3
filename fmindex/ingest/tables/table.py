"""The tables that `add` makes and fills."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Self

import numpy as np
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.ingest.readers.sheet import Batch
from fmindex.ingest.recipe import Recipe
from fmindex.metrics.bits import Bits
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.session import run, run_script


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
    def create(cls, connection: Connection, name: str, recipe: Recipe, values: Sequence[Any]) -> Self:
        """With a column that suits these first values."""
        kind = _type_for(recipe, next((value for value in values if value is not None), None))
        run_script(connection, _sql().create(templates.name(name), kind, recipe.is_by_file, recipe.comment()))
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

    def stamps(self, connection: Connection) -> dict[str, str]:
        return {row[0]: row[1] for row in run(connection, _sql().stamps(self.sql_name))}

    def forget(self, connection: Connection, paths: Sequence[str]) -> None:
        """Delete these files' rows. Until the transaction ends, no one else adds any."""
        run(connection, templates.fixed("source.sql").lock(self.sql_name, "SHARE ROW EXCLUSIVE"))
        run(connection, _sql().forget(self.sql_name), paths=list(paths))

    def write_files(self, connection: Connection, files: Sequence[tuple[str, Any, str]]) -> None:
        """Each is a path, a value and a stamp."""
        with self._copy(connection, ["text"]) as copy:
            for path, value, stamp in files:
                copy.write_row((path, self._encoded(value), stamp))

    def write_rows(self, connection: Connection, batch: Batch, path: str | None, stamp: str | None) -> None:
        first = run(connection, _sql().next_id(self.sql_name)).scalar_one()
        with self._copy(connection, ["int8", "text", "text", "int8"]) as copy:
            for key, (place, label, value) in enumerate(zip(*batch, strict=True), first):
                copy.write_row(
                    (key, label, path, place, None if value is None else self._encoded(value), stamp)
                )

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
        if self.type in ("_float4", "_float8"):
            return binary.float_array(value, single=self.type == "_float4")
        if self.type == "varbit":
            return value.length.to_bytes(4) + value.packed
        if self.type != "int8":
            return value
        if isinstance(value, Bits) and value.length != 64:
            raise InputError(f"A hash has {value.length} bits, but those before it have 64: leave it out.")
        return value.packed if isinstance(value, Bits) else value.to_bytes(8, signed=True)


def _type_for(recipe: Recipe, value: Any) -> str:
    if isinstance(value, np.ndarray):
        return "_float4" if np.can_cast(value.dtype, np.float32) else "_float8"
    if recipe.features == "hash" or (isinstance(value, Bits) and value.length == 64):
        return "int8"
    if recipe.form == "object":
        return "bytea" if isinstance(value, bytes) else "jsonb"
    return {"text": "text", "set": "_text", "bits": "varbit"}.get(recipe.form or "", "_float8")


def _sql() -> Any:
    return templates.fixed("added.sql")
