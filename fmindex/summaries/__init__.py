"""Summaries of rows, small enough to keep in memory, that bound each distance closely from both sides."""

from fmindex.metrics.base import Fit
from fmindex.metrics.fixed import FixedLength
from fmindex.metrics.vector import VectorMetric
from fmindex.summaries.base import Summary


def new_summary(metric: FixedLength, fit: Fit, of_arrays: bool) -> Summary:
    """Only now is the compiler loaded."""
    from fmindex.summaries import bits, codes, sets

    kind = (
        codes.CodedRows if isinstance(metric, VectorMetric) else sets.SetRows if of_arrays else bits.BitRows
    )
    return kind(metric, fit)
