"""What samples show of a job of pairs before it starts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fmindex import limits
from fmindex.errors import GeometryError, InputError
from fmindex.metrics.base import Fit, Metric, Sample
from fmindex.metrics.fixed import FixedLength
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing.fits import StoredFit

FORESEEN = 64  # rows on each side, whose pairs show whether there will be too many
FEWEST_FITTED = 500  # below this, fitting a user's function costs as many calls as all pairs do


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
    if (all_pairs := rows[0] * rows[-1] / (3 - len(rows))) > limits.PAIRS:
        lefts, rights = samples[0][:FORESEEN], samples[-1][-FORESEEN:]
        hits = sum(int((metric.scan(value, rights) <= radius).sum()) for value in lefts)
        # Only a share that chance cannot explain counts, and only half of that.
        limits.require_pairs(all_pairs * max(hits - 2 * FORESEEN, 0) / FORESEEN**2 / 2)
    if stored and metric.suits(stored.fit, samples[0]):
        return stored.fit
    if metric.geometry == "none" or (metric.geometry and sum(rows) < FEWEST_FITTED):
        return None
    with suppress(GeometryError):
        fitting = metric.fit(Sample(samples[0], sum(rows)), indexes[0].method)
        return fitting.fit(samples[0]) if fitting else None
    return None
