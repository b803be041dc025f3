"""One reindex of one index."""

from contextlib import closing
from functools import partial
from itertools import compress
from typing import NamedTuple

from sqlalchemy import Engine

from fmindex.errors import BusyError, GeometryError, InputError
from fmindex.metrics.base import Fit, Metric, Sample
from fmindex.progress import Progress
from fmindex.reindex.due import Verdict, judge
from fmindex.reindex.merging import to_merge
from fmindex.store import fits, objects, reader, remote, runs, upkeep
from fmindex.store.layout import Layout
from fmindex.store.segments import SegmentWriter
from fmindex.store.session import explained
from fmindex.store.upkeep import Due, Upkeep


class Reindexed(NamedTuple):
    """What a reindex did."""

    rows: int  # how many it mapped, or took out
    unusable: int  # how many of those have no distance
    refitted_because: str | None


def reindex(
    engine: Engine, name: str, metric: Metric, full: bool, wait: bool, progress: Progress
) -> Reindexed:
    """Do what is due, and record for `status` how it went."""
    try:
        with explained(f'reindex "{name}"'):
            done = _reindex(engine, name, metric.tolerant(), full, wait, progress)
    except BusyError:
        raise
    except Exception as error:
        runs.record(engine, name, error)
        raise
    runs.record(engine, name, None)
    return done


def _reindex(
    engine: Engine, name: str, metric: Metric, full: bool, wait: bool, progress: Progress
) -> Reindexed:
    with upkeep.transaction(engine) as connection:
        definition = objects.attach(connection, name, wait)
    if definition is None:
        raise InputError(
            f'The table or column of "{name}" is gone, so its images were cleared: '
            "make it again, or drop the index."
        )
    try:
        with upkeep.snapshot(engine, definition) as job:
            done = _do_what_is_due(job, remote.connect(metric, definition, engine), full, progress)
    except GeometryError:
        with upkeep.transaction(engine) as connection:  # the old fit rests on the same false claim
            objects.lock(connection, definition)
            objects.clear(connection, definition)
        raise
    if done.rows or done.refitted_because:
        upkeep.tidy(engine, definition)
    return done


def _do_what_is_due(job: Upkeep, metric: Metric, full: bool, progress: Progress) -> Reindexed:
    job.take_in_parts()
    due = job.due()
    verdict = Verdict("a full reindex was asked for") if full else judge(job, metric, due)
    if verdict.refit_because:
        return _refit(job, metric, due, verdict.refit_because, progress)
    if verdict.fit is None or not due.pending:
        return Reindexed(0, 0, None)
    return _update(job, metric, due, verdict.fit, verdict.pruning, progress)


def _refit(job: Upkeep, metric: Metric, due: Due, why: str, progress: Progress) -> Reindexed:
    """Index the whole table."""
    progress("Fitting", 0, 1)
    rows, filled = job.count()
    objects.clear(job.connection, job.definition)
    values, sampled = reader.sample(job.connection, job.definition, metric.sample_size, filled)
    sample = Sample(values, filled, lambda row: f"row {sampled[row].label}", partial(progress, "Fitting"))
    fitting = metric.fit(sample, job.definition.method)
    if fitting is None:
        job.finish_fit(why, None, None, filled, rows, rows, 0)
        return Reindexed(rows, rows, why)
    fits.save(job.connection, job.definition, fitting, sampled)
    fit = fitting.fit(values)
    pruning = metric.pruning(fit, values)
    del sample, values
    progress("Fitting", 1, 1)
    with SegmentWriter(job.connection, job.definition, 0, due.last_id) as writer:
        unusable = _map_rows(job, metric, fit, writer, rows, progress, pending_only=False)
    listed = writer.images + writer.without_image
    job.finish_fit(why, fit.method, pruning, filled, listed, unusable, writer.last_segment)
    return Reindexed(rows, unusable, why)


def _update(
    job: Upkeep, metric: Metric, due: Due, fit: Fit, pruning: float | None, progress: Progress
) -> Reindexed:
    """Index the pending rows. The segments that join them keep their images, which cost distance calls."""
    purged, purged_unusable = job.purge()
    layout = Layout.of(metric.map(fit, [])[1])
    merged = to_merge(job.segments(), due.pending, layout)
    with SegmentWriter(job.connection, job.definition, due.last_segment, due.last_id) as writer:
        moved = 0
        with closing(reader.images(job.connection, job.definition, merged, layout)) as batches:
            for keys, images in batches:
                writer.add(keys, images)
                moved += len(keys)
        job.remove_segments(merged)
        unusable = _map_rows(job, metric, fit, writer, due.pending, progress, pending_only=True)
    rows = writer.images + writer.without_image - moved - purged
    job.finish_update(due.pending, pruning, rows, unusable - purged_unusable, writer.last_segment)
    return Reindexed(due.pending, unusable, None)


def _map_rows(
    job: Upkeep,
    metric: Metric,
    fit: Fit,
    writer: SegmentWriter,
    total: int,
    progress: Progress,
    pending_only: bool,
) -> int:
    """Gives how many have no distance. Of a user's function, that is to some pivot."""
    done = unusable = 0
    size = min(metric.sample_size, metric.at_once(len(fit.pivots)))
    with closing(reader.batches(job.connection, job.definition, pending_only, size)) as batches:
        for batch in batches:
            mapped, images = metric.map(fit, batch.values)
            writer.add(list(compress(batch.keys, mapped)), images)
            others = list(compress(batch.keys, ~mapped))
            may_match = metric.may_match(list(compress(batch.values, ~mapped)))
            writer.add_unusable(list(compress(others, may_match)), may_match=True)
            writer.add_unusable([*compress(others, ~may_match), *batch.null_keys], may_match=False)
            unusable += len(others) + len(batch.null_keys) - (0 if metric.geometry else int(may_match.sum()))
            done += len(batch.keys) + len(batch.null_keys)
            progress("Mapping", done, total)
    progress("Mapping", total, total)
    writer.load(partial(progress, "Storing"))
    return unusable
