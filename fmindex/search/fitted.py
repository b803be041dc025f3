"""Keeping an index's fit in Python."""

import warnings
from functools import partial

from sqlalchemy import Connection

from fmindex.metrics.base import Metric
from fmindex.metrics.custom import CustomMetric
from fmindex.store.indexing import fits
from fmindex.store.searching.calls import Calls
from fmindex.store.session import off_the_loop


def present_fit(
    connection: Connection, calls: Calls, metric: Metric, last: fits.StoredFit | None = None
) -> fits.StoredFit | None:
    """`last`, if it is still the index's. None if there is none that holds for the metric."""
    fit_id = calls.fit_id(connection)
    if fit_id is None or (last and last.id == fit_id):
        return last if fit_id else None
    stored = fits.load(connection, calls.definition)
    if stored and isinstance(metric, CustomMetric):
        check = partial(metric.still_gives, stored.fit)
        if not (check() if metric.in_sql else off_the_loop(connection, check)):
            warnings.warn(
                f'{metric.name} has changed since "{calls.definition.name}" was fitted, '
                "so searches scan: run reindex.",
                stacklevel=5,
            )
            return None
    return stored
