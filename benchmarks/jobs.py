"""For each metric: the column, the fastest scan that we know of, and brute force."""

from typing import Any

import numpy as np
from dtaidistance import dtw as dtaidistance
from pgvector import Bit
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from benchmarks import keogh, timing
from benchmarks.contest import Job
from fmindex.metrics.haversine import DIAMETER

OPERATORS = {"l2": "<->", "l1": "<+>", "cosine": "<=>", "inner_product": "<#>"}


def vectors(metric: str, rows: Any, queries: Any, plain: bool = False) -> Job:
    rows, queries = rows.astype(np.float32), queries.astype(np.float32)

    def distances(query: Any) -> Any:
        query, parts = query.astype(float), np.array_split(rows, len(rows) // 2000 + 1)
        if metric == "inner_product":
            return np.concatenate([0 - part @ query for part in parts])
        name = {"l2": "euclidean", "l1": "cityblock"}.get(metric, metric)
        return np.concatenate([cdist([query], part, name)[0] for part in parts])

    kind, scan = f"vector({rows.shape[1]})", f"v {OPERATORS[metric]} %(q)b"
    return Job(metric, kind, rows, queries, distances, scan=scan, plain=plain)


def bits(metric: str, rows: Any, queries: Any) -> Job:
    packed = np.packbits(rows, axis=1)

    def distances(query: Any) -> Any:
        differing, either = (
            np.bitwise_count(join(packed, np.packbits(query))).sum(axis=1)
            for join in (np.bitwise_xor, np.bitwise_or)
        )
        return differing / (either if metric == "jaccard" else 1)

    scan = "v <~> %(q)b" if metric == "hamming" else "v <%%> %(q)b"
    return Job(
        metric,
        f"bit({rows.shape[1]})",
        [*map(Bit, rows)],
        queries,
        distances,
        scan=scan,
        sent=[*map(Bit, queries)],
    )


def hashes(rows: Any, queries: Any) -> Job:
    def distances(query: int) -> Any:
        return np.bitwise_count((rows ^ query).view(np.uint64))

    scan = "bit_count((v # %(q)b::int8)::bit(64))"
    return Job("hamming", "int8", rows.tolist(), queries.tolist(), distances, "bit_count", scan)


def strings(rows: list[str], queries: list[str], most: int | None = None) -> Job:
    """A scan that knows the radius, `most`, can give up early."""

    def distances(query: str) -> Any:
        return process.cdist([query], rows, scorer=Levenshtein.distance, dtype=np.uint8)[0]

    def by_rapidfuzz(query: str, k: int | None, radius: float) -> timing.Answer:
        cutoff = None if k else int(radius)
        found = process.extract(query, rows, scorer=Levenshtein.distance, score_cutoff=cutoff, limit=k)
        return [(key, distance) for _, distance, key in found]

    scan = f"levenshtein_less_equal(v, %(q)b, {most})" if most else "levenshtein(v, %(q)b)"
    return Job(
        "levenshtein",
        "text",
        rows,
        queries,
        distances,
        "fuzzystrmatch",
        scan,
        in_memory={"RapidFuzz": by_rapidfuzz},
    )


def trigrams(rows: list[str], queries: list[str]) -> Job:
    numbers: dict[str, int] = {}

    def members(word: str) -> list[int]:
        padded = f"  {word} "
        return sorted({numbers.setdefault(padded[at : at + 3], len(numbers)) for at in range(len(word) + 1)})

    sets, asked = [*map(members, rows)], [*map(members, queries)]
    sizes = np.array([*map(len, sets)])
    cells = np.ones(sizes.sum()), np.concatenate(sets), np.append(0, sizes.cumsum())
    matrix = sparse.csr_array(cells, (len(sets), len(numbers))).tocsc()

    def distances(query: list[int]) -> Any:
        shared = matrix[:, query].sum(axis=1)
        return (sizes + len(query) - 2 * shared) / (sizes + len(query) - shared)

    scan = "1 - icount(v & %(q)b::int[])::float8 / icount(v | %(q)b::int[])"
    return Job(
        "jaccard",
        "int4[]",
        sets,
        asked,
        distances,
        "intarray",
        scan,
        set_up=["CREATE EXTENSION IF NOT EXISTS intarray"],
    )


def places(rows: Any, queries: Any) -> Job:
    def distances(query: Any) -> Any:
        return haversine_distances(np.radians([query]), np.radians(rows))[0] * DIAMETER / 2

    metres = DIAMETER / 2 / 3958.747716
    query = "(SELECT point(q[2], q[1]) FROM CAST(%(q)b AS float8[]) q)"
    scan = f"(point(v[2], v[1]) <@> {query}) * {metres}::float8"
    set_up = ["CREATE EXTENSION IF NOT EXISTS earthdistance CASCADE"]
    return Job(
        "haversine", "float8[]", rows, queries, distances, "earthdistance", scan, queries.tolist(), set_up
    )


def series(rows: Any, queries: Any, band: int) -> Job:
    """Brute force is the compiled scan's 200 nearest, with dtaidistance's distances."""
    rows = np.ascontiguousarray(rows)

    def distances(query: Any) -> Any:
        found = np.full(len(rows), np.inf)
        for key, _ in keogh.scan(rows, band, query, 200, np.inf):
            found[key] = dtaidistance.distance_fast(
                query.copy(), rows[key], window=band + 1, use_pruning=False
            )
        return found

    peer = {"A compiled scan": lambda *asked: keogh.scan(rows, band, *asked)}
    return Job(f"dtw(window={band})", "float8[]", rows, queries, distances, in_memory=peer)
