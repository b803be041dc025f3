"""Compact forms of rows, small enough to keep in memory, that bound each distance closely from both sides."""

from fmindex.cache.base import CompactRows
from fmindex.metrics.base import Fit, Metric
from fmindex.metrics.vector import VectorMetric


def compact_rows(metric: Metric, fit: Fit, of_arrays: bool) -> CompactRows:
    """For a built-in metric. Only now is the compiler loaded."""
    from fmindex.cache import bits, codes, series, sets, strings

    if isinstance(metric, VectorMetric):
        return codes.CodedRows(metric, fit)
    if metric.reads == "text":
        return strings.StringRows(metric, fit)
    if metric.reads == "vector":
        return series.SeriesRows(metric, fit)
    return sets.SetRows(metric, fit) if of_arrays else bits.BitRows(metric, fit)
