"""Choosing the search for an index, and keeping it ready."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from fmindex.errors import InputError, ServerError
from fmindex.ingest.recipe import Recipe
from fmindex.metrics.base import Metric
from fmindex.search.client import ClientSearch
from fmindex.search.memory import MemorySearch
from fmindex.search.server import Search
from fmindex.store.definitions import catalog
from fmindex.store.definitions.definition import Definition
from fmindex.store.searching.memory import KEY_TYPES
from fmindex.store.session import Bind, connected


def search_for(
    definition: Definition, metric: Metric, recipe: Recipe | None = None, memory_mb: float = 0
) -> Search:
    plain_keys = all(key.type.type_name in KEY_TYPES for key in definition.source.keys)
    server = (Search if metric.in_sql else ClientSearch)(definition, metric, recipe)
    if memory_mb and plain_keys and not metric.geometry:
        return MemorySearch(server, metric, int(min(memory_mb, 1e9) * 1e6))
    return server


def require_metric(stored: Definition, mine: Metric) -> None:
    """A Python function may have a new name. Its distances show whether it is the same."""
    named = stored.traits.in_sql or mine.in_sql or not stored.geometry
    if stored.geometry != mine.geometry or (named and stored.metric_name != mine.name):
        geometry = f' with the geometry "{stored.geometry}"' if stored.geometry else ""
        raise InputError(
            f'"{stored.name}" was made for {stored.metric_name}{geometry}: '
            "use that, or drop the index and create it again."
        )


class Searches:
    """One index's search in each database where it has been used."""

    def __init__(self, name: str, metric: Metric, memory_mb: float = 0) -> None:
        self._memory_mb = memory_mb
        self._name = name
        self._metric = metric
        self._ready: WeakKeyDictionary[Engine, Search] = WeakKeyDictionary()
        self._doubted: set[Search] = set()

    @contextmanager
    def on(self, bind: Bind) -> Iterator[tuple[Connection, Search]]:
        try:
            with connected(bind, f'search "{self._name}"') as connection:
                search = self._ready.get(connection.engine)
                if search is None or search in self._doubted:
                    search = self._ready[connection.engine] = self._open(connection, search)
                yield connection, search
        except InputError, ServerError:
            self._doubted = set(self._ready.values())  # the index may have been dropped, renamed or made anew
            raise

    def forget(self) -> None:
        self._ready.clear()

    def _open(self, connection: Connection, last: Search | None) -> Search:
        """The last search keeps what it has in memory, if the index is as it was."""
        entry = catalog.entry(connection, self._name)
        require_metric(entry.definition, self._metric)
        self._doubted = self._doubted - {last}
        recipe = Recipe.of_comment(entry.comment)
        if last and (last.definition, last.recipe) == (entry.definition, recipe):
            return last
        return search_for(entry.definition, self._metric, recipe, self._memory_mb)
