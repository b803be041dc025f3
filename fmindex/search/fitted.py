"""Keeping an index's fit in Python."""

import warnings
from functools import partial

from sqlalchemy import Connection

from fmindex.metrics.base import Metric
from fmindex.metrics.custom import CustomMetric
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import fits
from fmindex.store.session import off_the_loop


def present_fit(
    connection: Connection, definition: Definition, metric: Metric, last: fits.StoredFit | None = None
) -> fits.StoredFit | None:
    """`last`, if it is still the index's. None if there is none that holds for the metric."""
    fit_id = fits.present_id(connection, definition)
    if fit_id is None:
        return None
    if last and last.id == fit_id:
        return last
    stored = fits.load(connection, definition)
    if stored and isinstance(metric, CustomMetric):
        check = partial(metric.still_gives, stored.fit)
        if not (check() if metric.in_sql else off_the_loop(connection, check)):
            warnings.warn(
                f'{metric.name} has changed since "{definition.name}" was fitted, '
                "so searches scan: run reindex.",
                stacklevel=2,
            )
            return None
    return stored
