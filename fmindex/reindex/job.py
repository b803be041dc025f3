"""One reindex of one index."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Engine

from fmindex.errors import BusyError, GeometryError, InputError
from fmindex.metrics.base import Fit, Metric, Sample
from fmindex.progress import Progress
from fmindex.reindex.due import Verdict, judge
from fmindex.reindex.merging import to_merge
from fmindex.reindex.rows import Mapper
from fmindex.store import remote, transactions
from fmindex.store.definitions import objects
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import fits, reader, runs, tidying, upkeep
from fmindex.store.indexing.segments import SegmentWriter
from fmindex.store.indexing.upkeep import Upkeep
from fmindex.store.layout import Layout
from fmindex.store.session import translate_errors


class Reindexed(NamedTuple):
    """What a reindex did."""

    rows: int  # how many it mapped, or took out
    unusable: int  # how many of those have no distance
    refitted_because: str | None


def reindex(
    engine: Engine, name: str, metric: Metric, full: bool, wait: bool, progress: Progress, executor: Any
) -> Reindexed:
    """Do what is due, and record for `status` how it went."""
    try:
        with translate_errors(f'reindex "{name}"'):
            definition = upkeep.attach(engine, name, wait)
            if definition is None:
                raise InputError(
                    f'The table or column of "{name}" is gone, so its images were cleared: '
                    "make it again, or drop the index."
                )
            with _forgetting_a_false_fit(engine, definition), upkeep.snapshot(engine, definition) as view:
                done = ReindexJob(view, metric.tolerant(), progress, executor).run(full)
            if done.rows or done.refitted_because or tidying.is_untidy(engine, definition):
                tidying.tidy(engine, definition)
    except BusyError:
        raise
    except Exception as error:
        runs.record(engine, name, error)
        raise
    runs.record(engine, name, None)
    return done


@contextmanager
def _forgetting_a_false_fit(engine: Engine, definition: Definition) -> Iterator[None]:
    """If a geometry proves false, the old fit rests on the same claim."""
    try:
        yield
    except GeometryError:
        with transactions.transaction(engine) as connection:
            objects.lock(connection, definition)
            objects.clear(connection, definition)
        raise


class ReindexJob:
    def __init__(self, view: Upkeep, metric: Metric, progress: Progress, executor: Any) -> None:
        self._view, self._connection, self._definition = view, view.connection, view.definition
        self._unconnected = metric
        self._metric = remote.connect(metric, view.definition, view.connection.engine)
        self._progress = progress
        self._executor = executor
        self._due = view.due()

    def run(self, full: bool) -> Reindexed:
        verdict = (
            Verdict("a full reindex was asked for") if full else judge(self._view, self._metric, self._due)
        )
        if verdict.refit_because:
            return self._refit(verdict.refit_because)
        if verdict.fit is None or not self._due.pending:
            return Reindexed(0, 0, None)
        return self._update(verdict.fit, verdict.pruning)

    def _refit(self, why: str) -> Reindexed:
        """Index the whole table."""
        view, metric = self._view, self._metric
        self._progress("Fitting", 0, 1)
        rows, filled = view.count()
        objects.clear(self._connection, self._definition)
        values, sampled = reader.sample(self._connection, self._definition, metric.sample_size, filled)
        sample = Sample(
            values,
            filled,
            lambda row: f"row {sampled[row].label}",
            partial(self._progress, "Fitting"),
            self._definition.has_half_images,
        )
        fitting = metric.fit(sample, self._definition.method)
        if fitting is None:
            view.finish_fit(why, None, None, filled, rows, rows, 0)
            return Reindexed(rows, rows, why)
        fits.save(self._connection, self._definition, fitting, sampled)
        fit = fitting.fit(values)
        pruning = metric.pruning(fit, values)
        del sample, values
        self._progress("Fitting", 1, 1)
        with SegmentWriter(self._connection, self._definition, 0, self._due.last_id) as writer:
            unusable = self._map_rows(fit, writer, rows, pending_only=False)
        listed = writer.images + writer.without_image
        view.finish_fit(why, fit.method, pruning, filled, listed, unusable, writer.last_segment)
        return Reindexed(rows, unusable, why)

    def _update(self, fit: Fit, pruning: float | None) -> Reindexed:
        """Index the pending rows. Segments that join them keep their images, which cost distance calls."""
        view, due = self._view, self._due
        purged, purged_unusable = view.purge()
        layout = Layout.of(self._metric.map(fit, [])[1], self._definition.has_half_images)
        merged = to_merge(view.segments(), due.pending, layout)
        with SegmentWriter(self._connection, self._definition, due.last_segment, due.last_id) as writer:
            moved = 0
            with closing(reader.images(self._connection, self._definition, merged, layout)) as batches:
                for keys, images in batches:
                    writer.add(keys, images)
                    moved += len(keys)
            view.remove_segments(merged)
            unusable = self._map_rows(fit, writer, due.pending, pending_only=True)
        rows = writer.images + writer.without_image - moved - purged
        view.finish_update(due.pending, pruning, rows, unusable - purged_unusable, writer.last_segment)
        return Reindexed(due.pending, unusable, None)

    def _map_rows(self, fit: Fit, writer: SegmentWriter, total: int, pending_only: bool) -> int:
        """Gives how many have no distance. Of a user's function, that is to some pivot."""
        done = unusable = 0
        mapper = Mapper(self._definition, self._unconnected, fit, pending_only)
        with closing(mapper.batches(self._connection, total, self._executor)) as batches:
            for keys, images, may_match, never_match in batches:
                writer.add(keys, images)
                writer.add_unusable(may_match, may_match=True)
                writer.add_unusable(never_match, may_match=False)
                unusable += len(never_match) + (len(may_match) if self._metric.is_custom else 0)
                done += len(keys) + len(may_match) + len(never_match)
                self._progress("Mapping", done, total)
        self._progress("Mapping", total, total)
        writer.load(partial(self._progress, "Storing"))
        return unusable
