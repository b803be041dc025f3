"""Distances. A built-in one is a class here, its twin in `store/sql/metrics`, and a line in BUILT_IN."""

import re

from fmindex.errors import InputError
from fmindex.metrics.base import Geometry, Metric
from fmindex.metrics.cosine import Cosine
from fmindex.metrics.dtw import DTW
from fmindex.metrics.hamming import Hamming
from fmindex.metrics.haversine import Haversine
from fmindex.metrics.inner_product import InnerProduct
from fmindex.metrics.jaccard import Jaccard
from fmindex.metrics.l1 import L1
from fmindex.metrics.l2 import L2
from fmindex.metrics.levenshtein import Levenshtein
from fmindex.metrics.python_function import NamedFunction
from fmindex.metrics.sql_function import PREFIX, SQLFunction

__all__ = ["BUILT_IN", "DTW", "SQLFunction", "resolve", "stored"]

BUILT_IN: dict[str, Metric] = {
    "l2": L2(),
    "l1": L1(),
    "cosine": Cosine(),
    "inner_product": InnerProduct(),
    "hamming": Hamming(),
    "jaccard": Jaccard(),
    "levenshtein": Levenshtein(),
    "haversine": Haversine(),
    "dtw": DTW(),
}


def resolve(metric: object) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        raise InputError(
            "A distance function must state its geometry: decorate it with "
            '@fmindex.metric(geometry="euclidean"), "metric" or "none".'
        )
    name = str(metric).lower()
    if name in BUILT_IN:
        return BUILT_IN[name]
    if warping := re.fullmatch(r"dtw\((?:(?:window=)?(\d+),?)?(?:channels=(\d+))?\)", name.replace(" ", "")):
        window, channels = warping.groups()
        return DTW(window=int(window) if window else None, channels=int(channels or 1))
    if name.startswith(PREFIX):
        raise InputError(
            "A SQL function must state its geometry: pass fmindex.metrics.SQLFunction(name, geometry=...), "
            "or on the command line --geometry."
        )
    raise InputError(
        f"Unknown metric {metric!r}: choose {', '.join(BUILT_IN)}, dtw(window=N), or a function of your own "
        "(@fmindex.metric, with --import MODULE on the command line)."
    )


def stored(name: str, geometry: Geometry | None) -> Metric:
    """A metric as far as the database knows it. Of a Python function, that is its geometry."""
    if geometry is None:
        return resolve(name)
    if name.startswith(PREFIX):
        return SQLFunction(name.removeprefix(PREFIX), geometry=geometry)
    return NamedFunction(name, geometry)
