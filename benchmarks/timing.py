"""Timing ways to search, and checking their answers."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Answer = list[tuple[int, float]]
Way = Callable[[int], Iterable[Sequence[Any]]]  # from a query's number to keys and distances

WARM_UP = 3


class Timing(NamedTuple):
    """In milliseconds."""

    median: float
    p95: float

    def __str__(self) -> str:
        return f"{self.median:,.{1 if self.median >= 3 else 2}f} ({self.p95:,.1f})"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(
    ways: Mapping[str, Way],
    expected: Sequence[Answer],
    rounds: int = 5,
    others: Mapping[str, Sequence[Answer]] | None = None,
    warm_up: int = WARM_UP,
) -> dict[str, Timing]:
    """Time each way on each query. Ways take turns, so that a noisy moment falls on all of them.

    `others` holds the answers of any way that is asked something else.
    """
    times: dict[str, list[float]] = {name: [] for name in ways}
    for numbers in np.array_split(np.arange(len(expected)), rounds):
        for name, way in ways.items():
            for _ in range(warm_up):
                way(0)
            for number in numbers.tolist():
                start = time.perf_counter()
                found = way(number)
                times[name].append(1000 * (time.perf_counter() - start))
                _check(name, list(found), (others or {}).get(name, expected)[number])
    return {name: Timing(*np.percentile(taken, [50, 95])) for name, taken in times.items()}


def best(distances: NDArray[Any], k: int | None = None, radius: float = np.inf) -> Answer:
    """Brute force's answer, where keys are row numbers."""
    inside = np.flatnonzero(distances <= radius)
    if k is not None and len(inside) > k:
        inside = inside[distances[inside] <= np.partition(distances[inside], k)[k]]
    order = inside[np.argsort(distances[inside], kind="stable")][:k]
    return list(zip(order.tolist(), distances[order].tolist(), strict=True))


def l2(rows: NDArray[Any], queries: NDArray[Any]) -> NDArray[np.float64]:
    """A row of distances for each query. On whole numbers, as these are, every product is exact."""
    rows, queries = rows.astype(float), queries.astype(float)
    squares = np.einsum("ij,ij->i", rows, rows) + np.einsum("ij,ij->i", queries, queries)[:, None]
    return np.asarray(np.sqrt(squares - 2 * queries @ rows.T))


def times_faster(peer: float, ours: float) -> str:
    return f"{peer / ours:.1f}×"


def _check(name: str, found: list[Sequence[Any]], expected: Answer) -> None:
    """Some peers round more, so they may order near ties otherwise. Their distances must still agree."""
    is_peer = name.startswith(("pgvector", "earthdistance", "FAISS", "intarray"))
    same_keys = is_peer or [row[0] for row in found] == [key for key, _ in expected]
    tolerance = 1e-5 if is_peer else 1e-11
    distances = [row[1] for row in found], [distance for _, distance in expected]
    if not (same_keys and len(found) == len(expected) and np.allclose(*distances, tolerance, tolerance)):
        raise AssertionError(f"{name} gave {found}, but brute force gives {expected}")
