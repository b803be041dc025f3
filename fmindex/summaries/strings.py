"""Strings, each with its length and 64 bits that say which letters it holds once, and which twice."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.compiling import compiled, ones
from fmindex.mapping.base import Floats, Integers
from fmindex.mapping.letters import code_points
from fmindex.metrics.base import Fit, Metric
from fmindex.summaries.base import Aim
from fmindex.summaries.whole import WholeRows

LONGEST = 127  # longer strings count as this long, which brings no two lengths farther apart
Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]


class StringRows(WholeRows):
    def __init__(self, metric: Metric, fit: Fit) -> None:
        super().__init__(metric, fit)
        self._added: list[tuple[str, Integers, Words]] = []
        self._letters = self._widest = 0

    def _add(self, rows: Any) -> None:
        lengths, letters = np.fromiter(map(len, rows), np.intp), code_points(rows)
        self._added.append(("".join(rows), lengths, _signatures(letters, lengths)))
        self.bytes += 17 * len(rows) - self._text_bytes
        self._letters += len(letters)
        self._widest = max(self._widest, int(letters.max(initial=0)))
        self.bytes += self._text_bytes

    @property
    def _text_bytes(self) -> int:
        return self._letters * (1 if self._widest < 1 << 8 else 2 if self._widest < 1 << 16 else 4)

    def finish(self) -> None:
        (texts, lengths, words), self._added = zip(*self._added, strict=True), []
        self._text, self._words = "".join(texts), np.concatenate(words)
        self._edges = np.concatenate([[0], *lengths]).cumsum()
        self._lengths = np.minimum(np.diff(self._edges), LONGEST).astype(np.uint8)

    def aim(self, query: Any) -> Aim:
        return super().aim((query, _signatures(code_points([query]), np.array([len(query)]))[0]))

    def bounds(self, query: Any) -> Bytes:
        return _bounds(self._words, self._lengths, np.uint64(query[1]), min(len(query[0]), LONGEST))

    def reach(self, query: Any, limit: float) -> float:
        return int(min(limit, 255))

    def distances(self, query: Any, rows: Integers, limit: float) -> Floats:
        spans = zip(self._edges[rows].tolist(), self._edges[rows + 1].tolist(), strict=True)
        strings: Sequence[str] = [self._text[start:end] for start, end in spans]
        return self.metric.distances(query[0], strings, limit)


@compiled()
def _signatures(letters: NDArray[np.uint32], lengths: Integers) -> Words:
    words, start = np.zeros(len(lengths), np.uint64), 0
    for row, length in enumerate(lengths):
        for letter in letters[start : start + length]:
            bit = np.uint64(1) << np.uint64(letter % 32)
            words[row] |= bit | (words[row] & bit) << np.uint64(32)
        start += length
    return words


@compiled()
def _bounds(words: Words, lengths: Bytes, word: Any, length: int) -> Bytes:
    """Each letter that the longer string has to spare takes an edit. It has as many of those as the shorter
    one has, and the difference in length."""
    bounds = np.empty(len(words), np.uint8)
    for row in range(len(words)):
        longer: Any = np.int64(lengths[row]) - length
        own, other = np.int64(ones(words[row] & ~word)), np.int64(ones(word & ~words[row]))
        bounds[row] = max(own + max(-longer, 0), other + max(longer, 0))
    return bounds
