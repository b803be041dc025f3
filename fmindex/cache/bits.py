"""Strings of bits, as they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.cache.base import Candidates, CompactRows, EncodedQuery
from fmindex.cache.gathering import Gathered, gather
from fmindex.compiling import compiled, ones
from fmindex.metrics.base import Fit, Metric

BLOCK = 256
Words = NDArray[np.uint64]


class BitRows(CompactRows):
    def __init__(self, metric: Metric, fit: Fit) -> None:
        super().__init__(metric, fit)
        self._added: list[Words] = []

    def _add(self, rows: Any) -> None:
        self._added.append(_words(rows))
        self.bytes += self._added[-1].nbytes

    def finish(self) -> None:
        """By block, word and row, so that one instruction serves several rows."""
        words, self._added = np.concatenate(self._added), []
        self._count = len(words)
        blocks = np.pad(words, ((0, -len(words) % BLOCK), (0, 0))).reshape(-1, BLOCK, words.shape[1])
        self._blocks = np.ascontiguousarray(blocks.transpose(0, 2, 1))

    def encode(self, query: Any) -> EncodedQuery:
        return super().encode(_words(self.metric.pack([query]))[0])

    def near(self, encoded: EncodedQuery, k: int, limit: float, most: int) -> Candidates | None:
        found = Gathered.with_room(k, most)
        near = found.within(
            _scan(self._blocks, self._count, encoded.query, self.metric.name == "jaccard", limit, found)
        )
        if not (near and k and found.least[-1] == near.limit):
            return near
        ties = found.rows[: found.used[0]][found.lows[: found.used[0]] == near.limit]
        return near._replace(last_tie=int(ties.max())) if len(ties) else near


def _words(rows: NDArray[np.uint8]) -> Words:
    padded = np.zeros((len(rows), -(-rows.shape[1] // 8) * 8), np.uint8)
    padded[:, : rows.shape[1]] = rows
    return padded.view(np.uint64)


@compiled()
def _scan(blocks: Words, count: int, query: Words, as_sets: bool, limit: float, found: Gathered) -> float:
    """Copies of one value are common, so once there are k rows, a later one that ties is left out."""
    differing, either = np.empty(BLOCK, np.uint64), np.ones(BLOCK, np.uint64)
    for block in range(len(blocks)):
        differing[:] = 0
        for place in range(len(query)):
            words, word = blocks[block, place], query[place]
            for row in range(BLOCK):
                differing[row] += ones(words[row] ^ word)
        if as_sets:
            either[:] = 0
            for place in range(len(query)):
                words, word = blocks[block, place], query[place]
                for row in range(BLOCK):
                    either[row] += ones(words[row] | word)
        hits, loose = 0, min(limit, 1e9) * (1 + 1e-12)
        for row in range(BLOCK):
            hits += differing[row] <= loose * either[row]
        for row in range(min(BLOCK, count - block * BLOCK) if hits else 0):
            distance = differing[row] / max(either[row], 1)
            if distance <= limit and not (len(found.least) and distance >= found.least[-1]):
                limit = gather(found, block * BLOCK + row, distance, distance, limit)
    return limit
