"""Distances. A built-in one is a class here, its twin in `store/sql/metrics`, and a line in BUILT_IN."""

from fmindex.errors import InputError
from fmindex.metrics.base import Metric
from fmindex.metrics.cosine import Cosine
from fmindex.metrics.l2 import L2
from fmindex.metrics.levenshtein import Levenshtein

BUILT_IN: dict[str, Metric] = {
    "l2": L2(),
    "cosine": Cosine(),
    "levenshtein": Levenshtein(),
}


def resolve(metric: object) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if callable(metric):
        raise InputError(
            "A distance function must state its geometry: decorate it with "
            '@fmindex.metric(geometry="euclidean"), "metric" or "none".'
        )
    if str(metric).lower() not in BUILT_IN:
        raise InputError(
            f"Unknown metric {metric!r}: choose {', '.join(BUILT_IN)}, or a function of your own "
            "(@fmindex.metric, with --import MODULE on the command line)."
        )
    return BUILT_IN[str(metric).lower()]
