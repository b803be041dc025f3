"""All pairs of Fashion-MNIST within a radius, beside FAISS."""

import json
import subprocess
import sys
import time

import numpy as np

from benchmarks import data, report, timing
from benchmarks.database import Database, as_vectors

RADIUS = 600


def run(db: Database) -> None:
    import faiss

    rows = as_vectors(data.fashion("train"))
    db.make("image", "vector(784)", rows)
    index = db.build("look", "image").searched

    flat = faiss.IndexFlatL2(784)
    flat.add(rows)
    start = time.perf_counter()
    limits, _, right = flat.range_search(rows, RADIUS**2 + 100)  # past its rounding in float32
    peer = time.perf_counter() - start
    left = np.repeat(np.arange(len(rows)), np.diff(limits.astype(int)))
    left, right = left[left < right], right[left < right]
    distances = np.linalg.norm(rows[left].astype(float) - rows[right], axis=1)
    expected = sorted((d, a, b) for a, b, d in zip(left, right, distances, strict=True) if d <= RADIUS)

    def command() -> list[tuple[int, int, float]]:
        arguments = ["pairs", "look", "--radius", str(RADIUS), "--json", "--dsn", db.dsn]
        printed = subprocess.check_output([sys.executable, "-m", "fmindex", *arguments])
        return [tuple(json.loads(line).values()) for line in printed.splitlines()]

    ways = {
        "Python, the first call": lambda: list(index.pairs(db.engine, RADIUS)),
        "Python": lambda: list(index.pairs(db.engine, RADIUS)),
        "The command, from start to exit": command,
        "SQL": lambda: db.client.execute(f"SELECT * FROM fmindex.look_pairs({RADIUS})").fetchall(),
    }
    lines = [
        (f"FAISS flat `range_search`, in memory, {faiss.omp_get_max_threads()} threads", f"{peer:.1f}", "")
    ]
    for name, way in ways.items():
        start = time.perf_counter()
        found = way()
        taken = time.perf_counter() - start
        if [(d, a, b) for a, b, d in found] != expected:
            raise AssertionError(f"{name} gave other pairs than FAISS")
        lines.append((name, f"{taken:.1f}", timing.times_faster(peer, taken)))
    report.table(
        f"Fashion-MNIST, all {len(expected):,} pairs within {RADIUS}", ("Way", "Seconds", "× FAISS"), lines
    )
