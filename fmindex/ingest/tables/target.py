"""The table and the index that rows are added to. Both are made with the first rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine

from fmindex import limits, metrics
from fmindex.errors import InputError
from fmindex.ingest.readers.rows import Form
from fmindex.ingest.readers.sheet import Batch
from fmindex.ingest.recipe import FIXED, Recipe
from fmindex.ingest.tables.table import Table
from fmindex.metrics.base import Metric
from fmindex.metrics.bits import Bits
from fmindex.search.searches import require_metric
from fmindex.store import transactions
from fmindex.store.definitions import catalog, objects
from fmindex.store.definitions.definition import Declaration
from fmindex.store.session import translate_errors

FORMS: dict[str, Form] = {
    "vector": "vector",
    "text": "text",
    "bits": "bits",
    "sets": "set",
}  # by what a metric reads
USUAL_METRICS = {
    "hash": "hamming",
    "histogram": "l1",
    "concepts": "cosine",
    "text": "levenshtein",
    "place": "haversine",
    "bits": "hamming",
    "set": "jaccard",
}


class Target:
    """`options` are the fields of a Recipe as the caller gave them. For None, the table's recipe holds."""

    def __init__(
        self, engine: Engine, name: str, metric: str | Metric | None, method: str | None, **options: Any
    ) -> None:
        if not isinstance(engine, Engine):
            raise InputError("add runs transactions of its own: pass the Engine, not a connection.")
        self.engine, self.name = engine, name
        self.metric, self._method = None if metric is None else metrics.resolve(metric), method or "auto"
        with self.transaction() as connection:
            entries = catalog.entries(connection, name)
            source = entries[0].definition.source if entries else None
            self.table = Table.find(connection, *((source.schema, source.table) if source else (None, name)))
            if entries:
                if self.table is None:
                    raise InputError(f'The table of "{name}" is gone: drop the index, and add again.')
                if self.metric:
                    require_metric(entries[0].definition, self.metric)
                if method not in (None, stored := entries[0].definition.method):
                    raise InputError(f'"{name}" has the method {stored}: drop the index to change it.')
        self.has_index = bool(entries)
        given = {option: value for option, value in options.items() if value is not None}
        for option in given.keys() & {"columns", "label"}:
            given[option] = tuple(
                map(str, [given[option]] if isinstance(given[option], str | int) else given[option])
            )
        self.recipe = self._recipe(given)

    def require_index(self) -> None:
        if not self.has_index:
            raise InputError(
                f'No file could be read, so "{self.name}" was not made: mend them, and add again.'
            )

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with translate_errors(f'add to "{self.name}"'), transactions.transaction(self.engine) as connection:
            yield connection

    @contextmanager
    def writing(
        self, recipe: Recipe, values: Sequence[Any], paths: Sequence[str]
    ) -> Iterator[tuple[Connection, Table]]:
        """A transaction, in which these files' rows are gone. `values` are the first to be written."""
        with self.transaction() as connection:
            table = self.table or Table.create(connection, self.name, recipe, values)
            if not self.has_index:
                self._create_index(connection, table, values)
            table.forget(connection, paths)
            yield connection, table
            recorded = Table.find(connection, table.schema, table.name) or table
        self.table, self.has_index = recorded, True
        self.recipe = replace(recipe, version=recorded.recipe.version, vocabulary=recorded.recipe.vocabulary)

    def write(
        self, batches: Iterator[tuple[Recipe, Batch]], path: str | None = None, stamp: str | None = None
    ) -> int:
        """In one transaction, in place of any rows of that file. Gives how many there were."""
        rows = 0
        for recipe, first in islice(batches, 1):
            with self.writing(recipe, first.values, [path] if path else []) as (connection, table):
                for batch in chain([first], (batch for _, batch in batches)):
                    table.write_rows(connection, batch, path, stamp)
                    rows += len(batch.places)
        return rows

    def _create_index(self, connection: Connection, table: Table, values: Sequence[Any]) -> None:
        recipe = table.recipe
        is_uneven = recipe.kind == "series" and len({len(it) for it in values if it is not None}) > 1
        usual = "dtw" if is_uneven else usual_metric(recipe.features or recipe.form)
        metric = self.metric or metrics.resolve(usual)
        lengths = [
            getattr(it, "length", None) or np.size(it) for it in values if isinstance(it, np.ndarray | Bits)
        ]
        if lengths and not metric.geometry:
            limits.require_length(int(np.median(lengths)), "The values have", "numbers or bits")
        place = table.schema, table.name, "value", ()
        objects.create(connection, Declaration(self.name, metric.name, metric.geometry, self._method, *place))

    def _recipe(self, options: dict[str, Any]) -> Recipe:
        if self.table is None:
            recipe = Recipe(options.pop("kind", "rows"), **options)
            recipe = replace(recipe, version=recipe.latest_version)
            if recipe.kind == "series":
                return replace(recipe, form="vector")
            if self.metric is None or recipe.is_by_file:
                return recipe
            return replace(recipe, form=form_for(self.metric))
        stored = self.table.recipe
        for option in FIXED:
            if options.get(option, was := getattr(stored, option)) != was:
                raise InputError(
                    f'"{self.name}" was made with {option} {was}, not {options[option]}: '
                    f"keep to that, or pick another name."
                )
        return replace(stored, **options)


def form_for(metric: Metric) -> Form | None:
    return "place" if metric.name == "haversine" else FORMS.get(metric.reads)


def usual_metric(features_or_form: str | None) -> str:
    return USUAL_METRICS.get(features_or_form or "", "l2")
