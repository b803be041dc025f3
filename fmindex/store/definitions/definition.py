"""An index's frozen description: as the user declares it, and as the database holds it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fmindex import metrics
from fmindex.errors import InputError
from fmindex.mapping.base import Mapping
from fmindex.mapping.halves import HalfProjection
from fmindex.metrics.base import Geometry, Metric
from fmindex.store import templates
from fmindex.store.definitions import names
from fmindex.store.definitions.columns import Source
from fmindex.store.definitions.names import Names

LONGEST_NAME = 48  # bytes; with our prefixes and suffixes, PostgreSQL's 63


@dataclass(frozen=True)
class Description(ABC):
    name: str
    metric_name: str
    geometry: Geometry | None
    method: str

    @cached_property
    @abstractmethod
    def names(self) -> Names: ...

    @cached_property
    def traits(self) -> Metric:
        return metrics.stored(self.metric_name, self.geometry)

    def render(self, template: str, **context: Any) -> str:
        return templates.render(template, ix=self.names, metric=self.traits, **context)

    def sql(self, template: str) -> Any:
        return templates.macros(template, ix=self.names, metric=self.traits)


@dataclass(frozen=True)
class Declaration(Description):
    """Needs no connection. An empty `key` stands for the primary key."""

    schema: str | None
    table: str
    column: str
    key: tuple[str, ...]

    def __post_init__(self) -> None:
        require_name(self.name)
        if self.method not in self.traits.methods:
            raise InputError(
                f"The method {self.method!r} gives no exact answers under {self.metric_name}: "
                f"choose from {', '.join(self.traits.methods)}."
            )

    @cached_property
    def names(self) -> Names:
        return names.undescribed(self.name, len(self.key) or 1)


@dataclass(frozen=True)
class Definition(Description):
    source: Source

    @cached_property
    def names(self) -> Names:
        return names.of_source(self.name, self.source, self.has_half_images)

    @property
    def has_half_images(self) -> bool:
        """Only an index on one of pgvector's types has them, so that no other comes to depend on that."""
        kind = self.source.value.type
        is_long = kind.length is None or kind.length >= templates.SHORTEST_IN_HALVES
        return self.traits.suits_halves and kind.has_halfvec and is_long

    @property
    def mapping(self) -> type[Mapping]:
        return HalfProjection if self.has_half_images else self.traits.mapping

    @property
    def declaration(self) -> Declaration:
        source = self.source
        key = tuple(column.name for column in source.keys)
        where = source.schema, source.table, source.value.name, key
        return Declaration(self.name, self.metric_name, self.geometry, self.method, *where)


def require_metric(stored: Definition, mine: Metric) -> None:
    """A Python function may have a new name. Its distances show whether it is the same."""
    may_be_renamed = stored.traits.is_python_function and mine.is_python_function
    if stored.geometry != mine.geometry or (stored.metric_name != mine.name and not may_be_renamed):
        geometry = f' with the geometry "{stored.geometry}"' if stored.geometry else ""
        raise InputError(
            f'"{stored.name}" was made for {stored.metric_name}{geometry}: '
            "use that, or drop the index and create it again."
        )


def require_name(name: str) -> None:
    if not 0 < len(name.encode()) <= LONGEST_NAME or "\0" in name:
        raise InputError(f"{name!r} cannot name an index or a matrix: use 1 to {LONGEST_NAME} bytes.")


def key_columns(key: str | Sequence[str] | None) -> tuple[str, ...]:
    return (key,) if isinstance(key, str) else tuple(dict.fromkeys(key or ()))
