"""Latent semantic indexing, and compression."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.decomposition import IncrementalPCA
from sklearn.feature_extraction.text import TfidfVectorizer

import fmindex
from benchmarks import data, report, timing
from benchmarks.database import Database
from fmindex.ingest.readers import matrices
from fmindex.ingest.readers.sheet import Reading

COLUMNS = 1000
PEER_ROWS = 100_000
COMPRESS = """
import json, re, sys, time, fmindex
start = time.perf_counter()
done = fmindex.compress(fmindex.connect(sys.argv[1]), sys.argv[2], sys.argv[3], max_error=3.5)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([time.perf_counter() - start, peak, done.concepts, done.share]))
"""


def med(db: Database) -> None:
    texts, queries = (re.split(r"\.I \d+\s+\.W", data.med(part))[1:] for part in ("ALL", "QRY"))
    judged = np.array(data.med("REL").split(), int).reshape(-1, 4)
    index = fmindex.add(db.engine, "med", texts, kind="document")
    terms = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    scores = (terms.fit_transform(texts) @ terms.transform(queries).T).toarray().T
    rankings = {
        "Matching terms, by log tf-idf": np.argsort(-scores, axis=1, kind="stable"),
        "100 concepts, through the index": [
            [key for key, _ in index.nearest(db.connection, it, len(texts))] for it in queries
        ],
    }

    def precision(ranking: list[int], query: int) -> float:
        relevant = judged[judged[:, 0] == query + 1, 2] - 1
        ranks = np.flatnonzero(np.isin(ranking, relevant)) + 1
        return float((np.arange(1, len(ranks) + 1) / ranks).sum() / len(relevant))

    lines = [
        (way, f"{np.mean([*map(precision, ranked, range(len(queries)), strict=False)]):.3f}")
        for way, ranked in rankings.items()
    ]
    report.table(
        f"MED, {len(texts):,} abstracts and {len(queries)} queries", ("Way", "Mean average precision"), lines
    )


def counties(db: Database) -> None:
    """Plain truncation gets the most concepts whose tables fit the same space."""
    matrix = matrices.table(data.county_days(), Reading(), "vector").values
    squares = np.linalg.svd(matrix, compute_uv=False) ** 2
    truncated, lines = [], []
    for share in (2.5, 5, 10, 20):
        while not truncated or truncated[-1].share <= share / 100:
            energy = (
                squares[: len(truncated) + 1].sum() / squares.sum()
                - squares[len(truncated)] / squares.sum() / 2
            )
            truncated.append(fmindex.compress(db.engine, "plain", matrix, energy=float(energy), replace=True))
        ways = {
            "Plain truncation": truncated[-2],
            "With kept cells": fmindex.compress(db.engine, "kept", matrix, space=f"{share}%", replace=True),
        }
        lines += [
            (
                f"{share}%",
                way,
                f"{it.share:.1%}",
                it.concepts,
                f"{it.kept_cells:,}",
                f"{it.mean_error:,.1f}",
                f"{it.worst_error:,.0f}",
                f"{it.relative_error:.2%}",
            )
            for way, it in ways.items()
        ]
    header = (
        "Budget",
        "Way",
        "Space",
        "Concepts",
        "Kept cells",
        "Mean error",
        "Worst error",
        "RMS ÷ deviation",
    )
    report.table(f"Cases in {len(matrix):,} counties on {matrix.shape[1]} days", header, lines)


def streaming(db: Database) -> None:
    """Twenty concepts and noise. The peer runs on the fewer rows, and its time is scaled for the more."""
    lines, random = [], np.random.default_rng(0)
    axes = (
        random.standard_normal((20, COLUMNS), np.float32) * np.linspace(9, 1, 20, dtype=np.float32)[:, None]
    )
    with tempfile.TemporaryDirectory() as folder:
        for rows in (PEER_ROWS, 1_000_000):
            path, name = Path(folder, "matrix.npy"), f"m{rows}"
            matrix = np.lib.format.open_memmap(path, "w+", np.float32, (rows, COLUMNS))
            for part in np.split(matrix, rows // 10_000):
                part[:] = random.standard_normal((len(part), 20), np.float32) @ axes + random.standard_normal(
                    part.shape, np.float32
                )
            matrix.flush()
            if rows == PEER_ROWS:
                peer = timing.seconds(lambda matrix=matrix: IncrementalPCA(20).fit(matrix)) / rows
            seconds, peak, concepts, share = json.loads(
                subprocess.check_output([sys.executable, "-c", COMPRESS, db.dsn, name, path])
            )
            times = _lookups(db, name, matrix)
            lines.append(
                (
                    f"{rows:,}",
                    concepts,
                    f"{share:.1%}",
                    f"{seconds:.1f}",
                    round(peak),
                    f"{peer * rows:.0f}",
                    timing.times_faster(peer * rows, seconds),
                    *(f"{it:.0f}" for it in times),
                    f"{times[0] / times[1]:.2f}",
                )
            )
    header = (
        "Rows",
        "Concepts",
        "Space",
        "Seconds",
        "Peak memory, MB",
        "`IncrementalPCA`, s",
        "×",
        "A cell, µs",
        "A row by key, µs",
        "÷",
    )
    report.table(f"Compressing {COLUMNS:,} columns, to a maximum error of 3.5", header, lines)


def _lookups(db: Database, name: str, matrix: np.ndarray) -> list[float]:
    db.make(f"{name}_plain", "float8", matrix[:, 0].tolist())
    rows, columns = np.random.default_rng(1).integers(matrix.shape, size=(4000, 2)).T.tolist()
    ways = (
        db.sql(f"SELECT fmindex.{name}_cell(%b::int, %b::int)", rows, columns),
        db.sql(f"SELECT v FROM {name}_plain WHERE id = %b::int", rows),
    )
    times = np.zeros((len(rows), 2))
    for n in range(len(rows)):
        for place, way in enumerate(ways):
            start = time.perf_counter()
            ((cell,),) = way(n)
            times[n, place] = 1e6 * (time.perf_counter() - start)
            if abs(cell - float(matrix[rows[n], 0 if place else columns[n]])) > 3.5:
                raise AssertionError(f"a cell of row {rows[n]} is off by more than the maximum")
    return np.median(times, axis=0).tolist()
