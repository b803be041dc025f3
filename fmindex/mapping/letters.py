"""Strings, as their length and their counts of letters in a few groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fmindex import limits
from fmindex.mapping.base import HEAD_AXES, Floats, Images, Integers, Mapping

BUCKETS = 509


@dataclass(frozen=True)
class LetterCounts(Mapping):
    """One edit changes two of these numbers by one each at most, so L1 / 2 ≤ edit distance.

    That holds for the strings' beginnings too, which bounds the work on a huge one.
    """

    kind = "letters"
    norm = "l1"

    groups: Floats  # the group of each code point, modulo BUCKETS

    @classmethod
    def fit(cls, sample: Sequence[str]) -> Self:
        """Share out the letters, commonest first, so that the groups are about equally common."""
        frequency = np.bincount(_buckets([it[: limits.LENGTH] for it in sample]), minlength=BUCKETS)
        loads = np.zeros(min(HEAD_AXES - 1, max(1, int(np.count_nonzero(frequency)))))
        groups = np.zeros(BUCKETS)
        for bucket in np.argsort(-frequency, kind="stable"):
            groups[bucket] = lightest = loads.argmin()
            loads[lightest] += frequency[bucket] + 0.5
        return cls(groups)

    def map(self, features: Sequence[str]) -> Images:
        features = [it[: limits.LENGTH] for it in features]
        width = int(self.groups.max()) + 1
        lengths = np.fromiter(map(len, features), np.intp, len(features))
        cells = np.repeat(np.arange(len(features)) * width, lengths)
        cells += self.groups.astype(np.intp)[_buckets(features)]
        counts = np.bincount(cells, minlength=len(features) * width).reshape(-1, width)
        head = np.column_stack([lengths, counts]) / 2
        return Images(head, head[:, :0])


def code_points(strings: Sequence[str]) -> NDArray[np.uint32]:
    return np.frombuffer("".join(strings).encode("utf-32-le"), "<u4")


def _buckets(strings: Sequence[str]) -> Integers:
    return np.asarray(code_points(strings) % BUCKETS, np.intp)
