"""The table and the index that rows are added to. The first rows make them, and later ones adapt them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from sqlalchemy import Connection, Engine

from fmindex import limits, metrics
from fmindex.errors import InputError
from fmindex.ingest.batches import Batches
from fmindex.ingest.readers.sheet import Form
from fmindex.ingest.recipe import FIXED, READING, Recipe
from fmindex.ingest.tables.survey import Survey
from fmindex.ingest.tables.table import Table
from fmindex.metrics.base import Metric
from fmindex.metrics.dtw import DTW
from fmindex.spool import Spool
from fmindex.store import transactions
from fmindex.store.definitions import catalog, objects
from fmindex.store.definitions.definition import Declaration, Definition, require_metric
from fmindex.store.session import translate_errors, without_queueing

# By what a metric reads.
FORMS: dict[str, Form] = {"vector": "vector", "text": "text", "bits": "bits", "sets": "set"}
USUAL_METRICS = {
    "hash": "hamming",
    "histogram": "l1",
    "concepts": "cosine",
    "text": "levenshtein",
    "place": "haversine",
    "bits": "hamming",
    "set": "jaccard",
}

log = logging.getLogger("fmindex")


class Target:
    """`options` are the fields of a Recipe as the caller gave them. For None, the table's recipe holds."""

    def __init__(
        self, engine: Engine, name: str, metric: str | Metric | None, method: str | None, **options: Any
    ) -> None:
        if not isinstance(engine, Engine):
            raise InputError("add runs transactions of its own: pass the Engine, not a connection.")
        self.engine, self.name, self._method = engine, name, method
        self.metric = None if metric is None else metrics.resolve(metric)
        self.options = {option: value for option, value in options.items() if value is not None}
        for option in self.options.keys() & {"columns", "label"}:
            given = self.options[option]
            self.options[option] = tuple(map(str, [given] if isinstance(given, str | int) else given))
        self.table: Table | None = None
        self.definition: Definition | None = None
        with self.transaction() as connection:
            self._look_up(connection)
        self.recipe = self._continued(self.table.recipe) if self.table else self._new_recipe()
        self._require_options_to_apply()

    def require_index(self) -> None:
        if self.definition is None:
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
        """A transaction with no other add in it, in which these files' rows are gone.

        The table is there, and its column suits values like these.
        """
        with self._suited(recipe, Survey.of(values)) as (connection, table):
            table.forget(connection, paths)
            yield connection, table
            self._refresh(connection)  # the caller may have stored another recipe

    def write(
        self, batches: Batches, path: str | None = None, stamp: str | None = None, keep_ids: bool = False
    ) -> int:
        """Write rows in place of any that this file gave, all or none. Gives their number.

        They wait in a temporary file until the input has ended, so a slow input holds no lock, and all of
        them have a say in the column's type. With `keep_ids`, a row takes the key of the one at its place.
        """
        survey, recipe, spooled, rows = Survey(), self.recipe, [], 0
        with Spool() as spool:
            for settled, batch in batches:
                recipe = settled
                survey.add(batch.values)
                spooled.append(spool.put(batch))
                rows += len(batch.places)
            with self._suited(recipe, survey) as (connection, table):
                old_ids = table.ids_by_place(connection, path) if path and keep_ids else {}
                table.forget(connection, [path] if path else [])
                past_old_ids = max((max(ids) + 1 for ids in old_ids.values()), default=0)
                new_ids = count(max(table.next_id(connection), past_old_ids))
                for batch in map(spool.get, spooled):
                    ids = (old_ids[at].pop() if old_ids.get(at) else next(new_ids) for at in batch.places)
                    table.write_rows(connection, batch, path, stamp, ids)
        return rows

    @contextmanager
    def _suited(self, recipe: Recipe, survey: Survey) -> Iterator[tuple[Connection, Table]]:
        """A change to a table in use takes strong locks, so it is committed before any row is written."""
        while True:
            with self.transaction() as connection:
                Table.lock(connection, self.table.name if self.table else self.name)
                self._refresh(connection)
                table = self.table
                if table is None:
                    survey.require_fit(survey.column_type(recipe))
                    table = Table.create(connection, self.name, recipe, survey.column_type(recipe))
                    table = self._create_index(connection, table, survey)
                elif self._adapt(connection, table, recipe, survey):
                    self._look_up(connection)
                    continue
                yield connection, table
                if self.table is None:
                    self._look_up(connection)
            break
        assert self.table is not None
        found_columns = self.table.recipe.found_columns or recipe.found_columns
        self.recipe = replace(self._continued(self.table.recipe), found_columns=found_columns)

    def _refresh(self, connection: Connection) -> None:
        """An add that changes the index also changes the table's type or recipe, which is cheaper to read."""
        table = self.table
        if not (table and self.definition and table == Table.find(connection, table.schema, table.name)):
            self._look_up(connection)

    def _look_up(self, connection: Connection) -> None:
        entries = catalog.entries(connection, self.name)
        if not entries:
            self.table, self.definition = Table.find(connection, None, self.name), None
            return
        self.definition = entries[0].definition
        self.table = Table.find(connection, self.definition.source.schema, self.definition.source.table)
        if self.table is None:
            raise InputError(f'The table of "{self.name}" is gone: drop the index, and add again.')
        if self.metric:
            require_metric(self.definition, _with_channels(self.metric, self.table.recipe))
        if self._method not in (None, self.definition.method):
            raise InputError(
                f'"{self.name}" has the method {self.definition.method}: drop the index to change it.'
            )

    def _adapt(self, connection: Connection, table: Table, recipe: Recipe, survey: Survey) -> bool:
        """Make the column, the metric and the index suit these values. Gives whether anything changed."""
        stored = self._continued(table.recipe)
        # Another add may have made the table since these values were read.
        has_other_columns = stored.found_columns and recipe.found_columns not in ((), stored.found_columns)
        if has_other_columns or recipe.form != stored.form or recipe.channels not in (None, stored.channels):
            raise InputError(f'"{self.name}" holds values of another form: add again, or pick another name.')
        survey.require_fit(table.type)
        widens = table.type == "_float4" and survey.needs_double and not stored.features
        warps = self._needs_warping(connection, table, survey)
        if self.definition and not (widens or warps):
            return False
        if self.definition:
            objects.drop(connection, self.name)
        if widens:
            log.info("Some numbers do not fit float32, so the column becomes double precision[].")
            without_queueing(connection, f'"{table.name}"', lambda: table.widen(connection))
        if self.definition and not warps:
            objects.create(connection, self.definition.declaration)
        else:
            self._create_index(connection, table, survey)
        return True

    def _needs_warping(self, connection: Connection, table: Table, survey: Survey) -> bool:
        """Whether l2 was chosen for series of one length, and these have another."""
        if not (self.definition and table.recipe.picks_metric and table.recipe.kind == "series"):
            return False
        if self.metric or self.definition.metric_name != "l2" or self.definition.method not in DTW.methods:
            return False
        return bool(survey.lengths) and len(survey.lengths | table.lengths(connection, max_rows=1)) > 1

    def _create_index(self, connection: Connection, table: Table, survey: Survey) -> Table:
        recipe, metric, method = table.recipe, self.metric, self._method or "auto"
        may_warp = recipe.kind == "series" and method in DTW.methods
        if metric is None and may_warp and len(survey.lengths | table.lengths(connection)) > 1:
            log.info("The series differ in length, so the metric is dtw.")
            metric = DTW()
        metric = _with_channels(
            metric or metrics.resolve(usual_metric(recipe.features or recipe.form)), recipe
        )
        if not metric.is_custom:
            limits.require_length(survey.usual_length, "The values have", "numbers or bits")
        place = table.schema, table.name, "value", ()
        objects.create(connection, Declaration(self.name, metric.name, metric.geometry, method, *place))
        recipe = replace(recipe, warped=isinstance(metric, DTW), picks_metric=self.metric is None)
        return table.record(connection, recipe)

    def _new_recipe(self) -> Recipe:
        options: dict[str, Any] = {"kind": "rows", **self.options}
        recipe = Recipe(**options)
        recipe = replace(recipe, version=recipe.latest_version)
        if recipe.is_by_file:
            return recipe
        if isinstance(self.metric, DTW):
            stated_channels = self.metric.channels if self.metric.channels > 1 else None
            return replace(recipe, form="vector", warped=True, channels=stated_channels)
        if recipe.kind == "series":
            return replace(recipe, form="vector")
        return replace(recipe, form=form_for(self.metric) if self.metric else None)

    def _continued(self, stored: Recipe) -> Recipe:
        """The table's recipe, with the options of this call that may differ from file to file."""
        for option in FIXED:
            if self.options.get(option, was := getattr(stored, option)) != was:
                raise InputError(
                    f'"{self.name}" was made with {option} {was}, not {self.options[option]}: '
                    f"keep to that, or pick another name."
                )
        metric = self.definition.traits if self.definition else self.metric
        return replace(stored, **self.options, channels=stored.channels or 1, warped=isinstance(metric, DTW))

    def _require_options_to_apply(self) -> None:
        _ = self.recipe.reading  # checks the options' values
        if self.recipe.features:
            unused = set(READING) - ({"encoding"} if self.recipe.kind == "document" else set())
        else:
            unused = set() if self.recipe.holds_series else {"by_column"}
        for option in sorted(unused & self.options.keys()):
            raise InputError(
                f"The option {option} means nothing for the kind {self.recipe.kind}: leave it out."
            )


def form_for(metric: Metric) -> Form | None:
    return "place" if metric.name == "haversine" else FORMS.get(metric.reads)


def usual_metric(features_or_form: str | None) -> str:
    return USUAL_METRICS.get(features_or_form or "", "l2")


def _with_channels(metric: Metric, recipe: Recipe) -> Metric:
    """Users name dtw without its channels, which the series show."""
    if isinstance(metric, DTW) and metric.channels == 1:
        return DTW(metric.window, channels=recipe.channels or 1)
    return metric
