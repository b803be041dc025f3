"""How often a user's function is called, beside the usual trees."""

import heapq
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.special import rel_entr
from sklearn.neighbors import BallTree

import fmindex
from benchmarks import data, report, timing
from benchmarks.database import Database

ROWS = 50_000
QUERIES = 50
K = 10


class Counted:
    def __init__(self, function: Callable[[Any, Any], float]) -> None:
        self.function, self.calls = function, 0

    def __call__(self, a: Any, b: Any) -> float:
        self.calls += 1
        return self.function(a, b)

    def take(self) -> int:
        calls, self.calls = self.calls, 0
        return calls


class VPTree:
    """With one row a node and tight shells, searched best first. It takes any of the rows that tie."""

    def __init__(self, rows: Sequence[Any], distance: Counted) -> None:
        self._rows, self._distance, self._random = rows, distance, np.random.default_rng(0)
        self._root = self._node(np.arange(len(rows)))

    def _node(self, members: Any) -> Any:
        vantage, *rest = self._random.permutation(members)
        distances = np.array([self._distance(self._rows[vantage], self._rows[row]) for row in rest])
        halves = filter(len, np.array_split(distances.argsort(), 2))
        return vantage, [
            (distances[it[0]], distances[it[-1]], self._node(np.take(rest, it))) for it in halves
        ]

    def nearest(self, query: Any) -> list[float]:
        best, waiting, numbers = [-np.inf] * K, [(0.0, 0, self._root)], count(1)
        while waiting and waiting[0][0] < -best[0]:
            bound, _, (vantage, shells) = heapq.heappop(waiting)
            distance = self._distance(query, self._rows[vantage])
            heapq.heappushpop(best, -distance)
            for inner, outer, node in shells:
                heapq.heappush(waiting, (max(bound, inner - distance, distance - outer), next(numbers), node))
        return sorted(-distance for distance in best)


def jensen_shannon(a: Any, b: Any) -> float:
    middle = (a + b) / 2
    return float(np.sqrt(max((rel_entr(a, middle) + rel_entr(b, middle)).sum() / 2, 0)))


def run(db: Database) -> None:
    pixels = np.concatenate([data.fashion("train")[:ROWS], data.fashion("t10k")[-QUERIES:]])
    histograms = np.array([np.bincount(image // 8, minlength=32) / 784 for image in pixels])
    words = np.random.default_rng(0).choice(data.words(), ROWS, replace=False).tolist()
    lines = [
        *_count(
            db,
            "Jensen-Shannon on histograms of 32 greys",
            jensen_shannon,
            "euclidean",
            histograms[:ROWS],
            histograms[ROWS:],
        ),
        *_count(
            db, "Edit distance on words", Levenshtein.distance, "metric", words, data.misspellings()[:QUERIES]
        ),
    ]
    header = ("Distance", "Way", "Calls a search", "× ours", "Calls a row, to build")
    report.table(f"Calls of a Python function, {ROWS:,} rows, {K} nearest", header, lines)


def _count(
    db: Database, title: str, function: Any, geometry: Any, rows: Any, queries: Any
) -> list[tuple[Any, ...]]:
    counted = Counted(function)

    def ball_tree() -> Callable[[Any], Any]:
        tree = BallTree(rows, leaf_size=2, metric=counted)
        return lambda query: tree.query([query], K)[0][0]

    def ours() -> Callable[[Any], Any]:
        index = fmindex.add(
            db.engine, geometry, rows, metric=fmindex.metric(geometry=geometry, workers=1)(counted)
        )
        index.nearest(db.connection, rows[0], 1)  # a process checks the pivots once
        return lambda query: [match.distance for match in index.nearest(db.connection, query, K)]

    builders = {"fmindex": ours, "VP-tree": lambda: VPTree(rows, counted).nearest}
    if isinstance(rows, np.ndarray):  # it needs the means of rows
        builders["scikit-learn's `BallTree`"] = ball_tree
    expected = [sorted(function(query, row) for row in rows)[:K] for query in queries]
    counts = {}
    for name, build in builders.items():
        search, to_build = build(), counted.take()
        if not np.allclose([*map(search, queries)], expected, rtol=1e-12):
            raise AssertionError(f"{name} differs from brute force")
        counts[name] = counted.take() / len(queries), round(to_build / ROWS)
    return [
        (title, name, f"{calls:,.0f}", timing.times_faster(calls, counts["fmindex"][0]), to_build)
        for name, (calls, to_build) in counts.items()
    ]
