"""Exact similarity search under any distance, in stock PostgreSQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fmindex.errors import (
    BusyError,
    Error,
    GeometryError,
    InputError,
    MissingExtraError,
    NoRoomError,
    NoSuchIndexError,
    ServerError,
)

if TYPE_CHECKING:
    from fmindex import metrics
    from fmindex.adding import add
    from fmindex.analysis.fastmap import FastMap
    from fmindex.analysis.stress import stress
    from fmindex.analysis.svd import SVD
    from fmindex.compression.job import compress
    from fmindex.compression.matrix import Matrix
    from fmindex.connection import connect
    from fmindex.index import Index
    from fmindex.metrics.python_function import check_metric, metric
    from fmindex.orm.declaring import SimilarityIndex
    from fmindex.pairs.job import Pair
    from fmindex.store.searching.statements import Match

__all__ = [
    "SVD",
    "BusyError",
    "Error",
    "FastMap",
    "GeometryError",
    "Index",
    "InputError",
    "Match",
    "Matrix",
    "MissingExtraError",
    "NoRoomError",
    "NoSuchIndexError",
    "Pair",
    "ServerError",
    "SimilarityIndex",
    "add",
    "check_metric",
    "compress",
    "connect",
    "metric",
    "metrics",
    "stress",
]

# Each name loads only the libraries that it needs, so a search does not wait for scikit-learn.
_LAZY = {
    "connect": "fmindex.connection",
    "Index": "fmindex.index",
    "metric": "fmindex.metrics.python_function",
    "check_metric": "fmindex.metrics.python_function",
    "Pair": "fmindex.pairs.job",
    "Match": "fmindex.store.searching.statements",
    "add": "fmindex.adding",
    "FastMap": "fmindex.analysis.fastmap",
    "SVD": "fmindex.analysis.svd",
    "compress": "fmindex.compression.job",
    "Matrix": "fmindex.compression.matrix",
    "stress": "fmindex.analysis.stress",
    "SimilarityIndex": "fmindex.orm.declaring",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("fmindex.metrics")
    if name not in _LAZY:
        raise AttributeError(f"module 'fmindex' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
