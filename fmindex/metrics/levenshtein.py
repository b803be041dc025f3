"""Edit distance, in characters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rapidfuzz import distance, process

from fmindex.errors import InputError
from fmindex.mapping.base import Floats, Images, Mask
from fmindex.mapping.letters import LetterCounts
from fmindex.metrics.base import Fit, Fitting, Metric


class Levenshtein(Metric):
    name = "levenshtein"
    mapping = LetterCounts
    reads = "text"
    scan_share = 0.1
    extensions = ("fuzzystrmatch",)

    def distances(self, value: Any, others: Any) -> Floats:
        return np.asarray(process.cdist([value], others, scorer=distance.Levenshtein.distance)[0], float)

    def query(self, value: Any) -> str:
        if not isinstance(value, str):
            raise InputError(f"A query for levenshtein must be a str, not {type(value).__name__}.")
        if "\0" in value or value.encode(errors="replace").decode() != value:
            raise InputError("The query holds NUL or a lone surrogate, which no text column can: remove it.")
        return str(value)

    def fit(self, sample: Sequence[str], method: str, label: Callable[[int], str]) -> Fitting | None:
        return Fitting("letters", LetterCounts.fit(sample), []) if sample else None

    def map(self, fit: Fit, values: Sequence[str]) -> tuple[Mask, Images]:
        return np.ones(len(values), bool), fit.mapping.map(values)
