"""Strings, each with its length, 64 bits for its letters, and 64 for its pairs of letters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.cache.base import EncodedQuery
from fmindex.cache.whole import WholeRows
from fmindex.compiling import compiled, ones
from fmindex.mapping.base import Floats, Integers
from fmindex.mapping.letters import code_points
from fmindex.metrics.base import Fit, Metric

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
        self.bytes += 25 * len(rows) - self._text_bytes
        self._letters += len(letters)
        self._widest = max(self._widest, int(letters.max(initial=0)))
        self.bytes += self._text_bytes

    @property
    def _text_bytes(self) -> int:
        return self._letters * (1 if self._widest < 1 << 8 else 2 if self._widest < 1 << 16 else 4)

    def finish(self) -> None:
        (texts, lengths, words), self._added = zip(*self._added, strict=True), []
        self._text = "".join(texts)
        self._letter_bits, self._pair_bits = np.concatenate(words, axis=1)
        self._edges = np.concatenate([[0], *lengths]).cumsum()
        self._lengths = np.minimum(np.diff(self._edges), LONGEST).astype(np.uint8)

    def encode(self, query: Any) -> EncodedQuery:
        return super().encode((query, *_signatures(code_points([query]), np.array([len(query)])).ravel()))

    def bounds(self, query: Any) -> Bytes:
        return _bounds(self._letter_bits, self._lengths, np.uint64(query[1]), min(len(query[0]), LONGEST))

    def reach(self, query: Any, limit: float) -> float:
        return int(min(limit, 255))

    def distances(self, query: Any, rows: Integers, limit: float) -> Floats:
        """An edit takes away at most two pairs."""
        own, distances = self._pair_bits[rows], np.full(len(rows), np.inf)
        near = np.maximum(np.bitwise_count(own & ~query[2]), np.bitwise_count(~own & query[2])) <= 2 * limit
        spans = zip(self._edges[rows[near]].tolist(), self._edges[rows[near] + 1].tolist(), strict=True)
        distances[near] = self.metric.distances(query[0], [self._text[a:b] for a, b in spans], limit)
        return distances


@compiled()
def _signatures(letters: NDArray[np.uint32], lengths: Integers) -> Words:
    """Which letters each string holds once and which twice; and its pairs, with 0 before and after it."""
    words, start, one = np.zeros((2, len(lengths)), np.uint64), 0, np.uint64(1)
    for row, length in enumerate(lengths):
        before = 0
        for place in range(length + 1):
            letter = int(letters[start + place]) if place < length else 0
            bit = one << np.uint64(letter % 32) if place < length else np.uint64(0)
            words[0, row] |= bit | (words[0, row] & bit) << np.uint64(32)
            words[1, row] |= one << np.uint64((before * 40503 + letter) * 40503 >> 9 & 63)
            before = letter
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
