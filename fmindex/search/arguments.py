"""Checking what a caller asks for."""

from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from fmindex.errors import InputError
from fmindex.metrics.base import Metric
from fmindex.store.searching.selects import Page


def radius(given: object, metric: Metric) -> float:
    if not isinstance(given, Real | Decimal) or not float(given) >= metric.least:
        raise InputError(f"The radius is {given!r}: pass a number{'' if metric.least else ', 0 or more'}.")
    return float(given)


def count(k: object) -> int:
    if not isinstance(k, Integral) or k < 0:
        raise InputError(f"k is {k!r}: pass a whole number, 0 or more.")
    return min(int(k), 10**15)


def page(after: Any, width: int, metric: Metric) -> Page | None:
    """From a key and a distance. Lists serve as tuples do, since a page's end often travels as JSON."""
    if after is None:
        return None
    try:
        key, distance = after
        parts = tuple(key) if width > 1 else (key,)
        if len(parts) == width and not any(part is None for part in parts):
            return Page(parts, radius(distance, metric))
    except TypeError, ValueError:
        pass
    raise InputError(
        f"after= is {after!r}: pass the last match of the page before, or its key and its distance."
    )
