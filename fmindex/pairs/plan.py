"""What samples show of a job of pairs before it starts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fmindex import limits
from fmindex.errors import GeometryError, InputError
from fmindex.metrics.base import Fit, Metric, Sample
from fmindex.metrics.fixed import FixedLength
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing.fits import StoredFit

# The pairs among so many rows on each side show whether there will be too many.
FORESEEN = 1024
COSTLY_FORESEEN = 64
STANDARD_ERRORS = 5
FEWEST_FITTED = 500  # below this, fitting a user's function costs as many calls as all pairs do


def require_alike(left: Definition, right: Definition) -> None:
    if left.metric_name != right.metric_name:
        raise InputError(
            f'"{left.name}" has the metric {left.metric_name}, but "{right.name}" has {right.metric_name}: '
            "pair indexes with the same."
        )
    first, second = left.source.value.type, right.source.value.type
    are_alike = first.is_citext == second.is_citext
    if left.traits.reads == "sets":
        are_alike = first.is_array == second.is_array
    elif left.traits.is_custom:
        are_alike = first.shown_as == second.shown_as or (first.is_floats and second.is_floats)
    if not are_alike:
        raise InputError(
            f'"{left.name}" is on {first.shown_as}, but "{right.name}" on {second.shown_as}: '
            "pair indexes of like values."
        )


def plan(
    indexes: Sequence[Definition],
    metric: Metric,
    radius: float,
    stored: StoredFit | None,
    samples: Sequence[Sequence[Any]],
    rows: Sequence[int],
) -> Fit | None:
    """Refuse a job that the samples show to be wrong, and give its fit.

    Any fit gives the same pairs, so where the index has none that suits, one is made for this job.
    """
    if isinstance(metric, FixedLength):
        lengths = [metric.commonest_length(sample) for sample in samples]
        if len(set(filter(None, lengths))) > 1:
            first, second = (index.name for index in indexes)
            raise InputError(
                f'The values of "{first}" have the length {lengths[0]}, but those of "{second}" have '
                f"{lengths[1]}: pair indexes of like values."
            )
    all_pairs = rows[0] * rows[1] if len(rows) == 2 else rows[0] * (rows[0] - 1) / 2
    if all_pairs > limits.PAIRS:
        limits.require_pairs(all_pairs * _least_share(metric, radius, samples))
    if stored and metric.suits(stored.fit, samples[0]):
        return stored.fit
    if not metric.has_exact_filter or (metric.is_custom and sum(rows) < FEWEST_FITTED):
        return None
    with suppress(GeometryError):
        fitting = metric.fit(Sample(samples[0], sum(rows)), indexes[0].method)
        return fitting.fit(samples[0]) if fitting else None
    return None


def _least_share(metric: Metric, radius: float, samples: Sequence[Sequence[Any]]) -> float:
    """A share of all pairs that surely are within the radius: that of a sample, less what chance explains.

    The sample grows only while it leaves the question open, since most jobs have few pairs.
    """
    size, share = COSTLY_FORESEEN, 0.0
    while size <= (FORESEEN if metric.has_cheap_scan else COSTLY_FORESEEN):
        lefts, rights = samples[0][:size], samples[-1][-size:]
        hits = np.array([metric.scan(value, rights, radius) <= radius for value in lefts])
        error = np.sqrt(hits.mean(axis=0).var() / len(rights) + hits.mean(axis=1).var() / len(lefts))
        share = max(share, float(hits.mean() - STANDARD_ERRORS * error))
        if hits.sum() < size or error == 0:
            break
        size *= 4
    return share
