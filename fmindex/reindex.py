"""Reindexing: turning pending rows into images, and fitting anew when that is due."""

from collections.abc import Callable
from contextlib import closing
from itertools import compress
from typing import NamedTuple

from sqlalchemy import Engine

from fmindex.errors import GeometryError, InputError
from fmindex.metrics.base import Fit, Metric
from fmindex.metrics.user import UserMetric
from fmindex.store import fits, objects, reader, upkeep
from fmindex.store.segments import SegmentWriter
from fmindex.store.upkeep import Due, Upkeep

Progress = Callable[[str, int, int], None]  # the stage, how much is done, and of how much

# A fit is renewed once this share of the rows it was made for has been added, changed or deleted.
TURNOVER = 0.5


class Reindexed(NamedTuple):
    """What a reindex did."""

    rows: int  # how many it mapped, or took out
    unusable: int  # how many of those have no distance
    refitted_because: str | None


def reindex(engine: Engine, name: str, metric: Metric, full: bool, progress: Progress) -> Reindexed:
    with upkeep.transaction(engine) as connection:
        definition = objects.attach(connection, name)
    if definition is None:
        raise InputError(
            f'The table or column of "{name}" is gone, so its images were cleared: '
            "make it again, or drop the index."
        )
    try:
        with upkeep.snapshot(engine, definition) as job:
            done = _do_what_is_due(job, metric, full, progress)
    except GeometryError:
        with upkeep.transaction(engine) as connection:  # the old fit rests on the same false claim
            objects.lock(connection, definition)
            objects.clear(connection, definition)
        raise
    if done.rows or done.refitted_because:
        upkeep.vacuum(engine, definition)
    return done


def _do_what_is_due(job: Upkeep, metric: Metric, full: bool, progress: Progress) -> Reindexed:
    due = job.due()
    why = "a full reindex was asked for" if full else _why_refit(due)
    if why is None and due.mapped and (due.pending or isinstance(metric, UserMetric)):
        stored = fits.load(job.connection, job.definition)
        assert stored is not None
        if isinstance(metric, UserMetric) and not metric.still_gives(stored.fit):
            why = "the distance function changed"
        elif due.pending:
            return Reindexed(due.pending, _update(job, metric, stored.fit, due, progress), None)
    return Reindexed(0, 0, None) if why is None else Reindexed(*_refit(job, metric, due, progress), why)


def _why_refit(due: Due) -> str | None:
    if not due.fitted:
        return "there was no fit"
    reasons = {
        "triggers, columns or partitions changed": due.rewired,
        "the table was truncated or rewritten": due.rewritten,
        "a pivot's row changed": due.pivot_changed,
        "there was no mapping": due.pending and not due.mapped,
        "many rows changed": due.changed_rows + due.pending > TURNOVER * due.fitted_rows,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _refit(job: Upkeep, metric: Metric, due: Due, progress: Progress) -> tuple[int, int]:
    """Index the whole table, and count its rows and the unusable ones."""
    progress("Fitting", 0, 1)
    rows, filled = job.count()
    objects.clear(job.connection, job.definition)
    fit = _fit(job, metric, filled) if metric.mapping else None
    progress("Fitting", 1, 1)
    if fit is None:
        unusable = rows if metric.mapping else rows - filled
        job.finish_fit(None, rows, unusable, 0)
        return rows, unusable
    with SegmentWriter(job.connection, job.definition, 0, due.last_id) as writer:
        _map_rows(job, metric, fit, writer, rows, progress, pending_only=False)
    job.finish_fit(fit.method, writer.images + writer.unusable, writer.unusable, writer.segments)
    return rows, writer.unusable


def _fit(job: Upkeep, metric: Metric, filled: int) -> Fit | None:
    values, rows = reader.sample(job.connection, job.definition, metric.sample_size, filled)
    fitting = metric.fit(values, job.definition.method, lambda row: rows[row].label)
    if fitting is None:
        return None
    fits.save(job.connection, job.definition, fitting, rows)
    return Fit(fitting.method, fitting.mapping, [values[pivot] for pivot in fitting.pivots])


def _update(job: Upkeep, metric: Metric, fit: Fit, due: Due, progress: Progress) -> int:
    """Index the pending rows, and count the unusable ones."""
    images, unusable = job.purge()
    with SegmentWriter(job.connection, job.definition, due.segments, due.last_id) as writer:
        _map_rows(job, metric, fit, writer, due.pending, progress, pending_only=True)
    unusable = writer.unusable - unusable
    job.finish_update(due.pending, writer.images - images + unusable, unusable, writer.segments)
    return writer.unusable


def _map_rows(
    job: Upkeep,
    metric: Metric,
    fit: Fit,
    writer: SegmentWriter,
    total: int,
    progress: Progress,
    pending_only: bool,
) -> None:
    done = 0
    with closing(reader.batches(job.connection, job.definition, pending_only, metric.sample_size)) as batches:
        for batch in batches:
            usable, images = metric.map(fit, batch.values)
            writer.add(list(compress(batch.keys, usable)), images)
            writer.add_unusable(list(compress(batch.keys, ~usable)), is_null=False)
            writer.add_unusable(batch.null_keys, is_null=True)
            done += len(batch.keys) + len(batch.null_keys)
            progress("Mapping", done, total)
    progress("Mapping", total, total)
    writer.load(lambda sent, size: progress("Storing", sent, size))
