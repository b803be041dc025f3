"""The number of bits that differ."""

import math

from fmindex.mapping.base import Floats
from fmindex.mapping.sums import Sums
from fmindex.metrics.base import Rows
from fmindex.metrics.bits import BitsMetric, ones


class Hamming(BitsMetric):
    name = "hamming"
    mapping = Sums
    reads = "bits"

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        return ones(queries ^ rows)
