"""Deciding whether an index should be fitted anew."""

from typing import NamedTuple

from sqlalchemy import Engine

from fmindex.mapping.pruning import has_decayed
from fmindex.metrics.base import Fit, Metric
from fmindex.metrics.custom import CustomMetric
from fmindex.store import remote, transactions
from fmindex.store.definitions import catalog
from fmindex.store.indexing import fits, reader
from fmindex.store.indexing.upkeep import Due, Upkeep
from fmindex.store.session import translate_errors

MEASURE_AFTER = 0.05  # the share of the rows that must have changed since pruning was last measured
GROWTH = 2
FEW_ROWS = 200
TURNOVER = 4  # a fit that never pruned well shows no decay, so this many changes a row renew it anyway


class Verdict(NamedTuple):
    refit_because: str | None = None
    fit: Fit | None = None  # the present one, if it had to be loaded
    pruning: float | None = None  # if it was measured


def judge(job: Upkeep, metric: Metric, due: Due) -> Verdict:
    """The cheap tests come first, so that an idle index costs next to nothing."""
    if why := _by_bookkeeping(due):
        return Verdict(why)
    if due.fitted_rows < FEW_ROWS and due.image_changed and not metric.is_custom:
        return Verdict("the fit was on so few rows that it shows each")
    if not due.mapped or not (due.pending or metric.is_custom):
        return Verdict()
    stored = fits.load(job.connection, job.definition)
    if stored is None:
        return Verdict("the fit is from another release")
    if isinstance(metric, CustomMetric) and not metric.still_gives(stored.fit):
        return Verdict("the distance function changed")
    if not due.pending or due.unmeasured_rows + due.pending < MEASURE_AFTER * due.rows:
        return Verdict(fit=stored.fit)
    filled = job.count()[1]
    sample = reader.sample(job.connection, job.definition, metric.sample_size, filled)[0]
    if not metric.suits(stored.fit, sample):
        return Verdict("the rows have other lengths now")
    pruning = metric.pruning(stored.fit, sample)
    if filled >= GROWTH * due.fitted_rows:
        why = "the table has grown"
    elif filled < min(FEW_ROWS, due.fitted_rows / GROWTH) and not metric.is_custom:
        why = "the table has shrunk"
    elif has_decayed(pruning, due.fitted_pruning):
        why = f"pruning has decayed from {due.fitted_pruning:.1%} to {pruning:.1%}"
    return Verdict(why, stored.fit, pruning)


def foresee(engine: Engine, name: str, metric: Metric) -> Verdict:
    """What the next reindex would find. This only reads."""
    with translate_errors(f'sample "{name}"'), transactions.reading(engine) as connection:
        job = Upkeep(connection, catalog.present_entry(connection, name).definition)
        transactions.require_all_rows(connection, job.definition)
        return judge(job, remote.connect(metric.tolerant(), job.definition, engine), job.due())


def _by_bookkeeping(due: Due) -> str | None:
    if not due.fitted:
        return "there was no fit"
    reasons = {
        "triggers, columns, partitions or the distance function changed": due.missed_writes,
        "the table was truncated or rewritten": due.rewritten,
        "a pivot's row changed": due.pivot_changed,
        "there was no mapping": due.pending and not due.mapped,
        "many rows changed": due.changed_rows + due.pending > TURNOVER * max(due.rows, due.pending),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)
