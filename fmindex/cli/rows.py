"""What the commands can tell of a row, given its key."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables.table import Table
from fmindex.store.definitions import catalog


class Rows:
    """An index's rows. Those that `add` took from a file of many rows have an origin."""

    def __init__(self, connection: Connection, name: str) -> None:
        entry = catalog.present_entry(connection, name)
        source = entry.definition.source
        self.connection = connection
        self.definition = entry.definition
        self.key_names = [key.name for key in source.keys]
        recipe = Recipe.of_comment(entry.comment)
        self.recipe = recipe
        self.is_by_file = bool(recipe and recipe.is_by_file and self.key_names == ["path"])
        has_origins = recipe and not recipe.is_by_file and self.key_names == ["id"]
        self._table = Table(source.schema, source.table, recipe, "") if recipe and has_origins else None
        self.origin_names = ["label", "path", "place"] if self._table else []

    def parts(self, key: Any) -> list[Any]:
        return list(key) if len(self.key_names) > 1 else [key]

    def origins(self, keys: Iterable[Any]) -> dict[Any, dict[str, Any]]:
        """For each key, by `origin_names`."""
        own = list(keys)
        found = self._table.origins(self.connection, own) if self._table else {}
        return {
            key: found[key]._asdict() if key in found else dict.fromkeys(self.origin_names) for key in own
        }
