"""Edit distance, in characters."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fmindex import limits
from fmindex.errors import InputError
from fmindex.mapping.base import Floats, Images, Mask
from fmindex.mapping.letters import LetterCounts
from fmindex.metrics.base import Fit, Fitting, Metric, Rows, Sample


class Levenshtein(Metric):
    name = "levenshtein"
    mapping = LetterCounts
    reads = "text"
    extensions = ("fuzzystrmatch",)

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        sides = (side.tolist() for side in np.broadcast_arrays(queries, rows))
        return _edits("cpdist", *sides, most=most)

    def distances(self, value: Any, others: Sequence[Any], most: float = math.inf) -> Floats:
        return _edits("cdist", [value], others, most=most).ravel()

    def query(self, value: Any) -> str:
        if not isinstance(value, str):
            raise InputError(f"A query for levenshtein must be a str, not {type(value).__name__}.")
        limits.require_length(len(value), "The query has", "characters")
        return str(value)

    def fit(self, sample: Sample, method: str) -> Fitting | None:
        return Fitting("letters", LetterCounts.fit(sample.values), []) if sample.values else None

    def map(self, fit: Fit, values: Sequence[str]) -> tuple[Mask, Images]:
        return np.ones(len(values), bool), fit.mapping.map(values)


def _edits(way: str, *sides: Sequence[str], most: float) -> Floats:
    from rapidfuzz import distance, process

    cutoff = int(most) if most < 1e9 else None
    found: Floats = getattr(process, way)(
        *sides, scorer=distance.Levenshtein.distance, score_cutoff=cutoff
    ).astype(float)
    return found
