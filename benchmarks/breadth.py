"""Other metrics and other sizes: data that nothing was tuned to."""

import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from benchmarks import data, timing
from benchmarks.database import Database, as_vectors

QUERIES = 50
K = 10


def sizes(db: Database) -> None:
    """Patches of photographs, from a tiny table to a million rows."""
    queries, lines = as_vectors(data.patches(QUERIES, first=1_000_000)), []
    for size in (200, 10_000, 100_000, 1_000_000):
        rows, table = as_vectors(data.patches(size)), f"patch_{size}"
        db.make(table, "vector(108)", rows)
        index, *cost = db.build(table, table)
        loaded = db.loaded(index)
        result = timing.race(
            {
                "pgvector scan": db.sql(
                    f"SELECT id, v <-> %b AS d FROM {table} ORDER BY d LIMIT {K}", queries
                ),
                "SQL": db.sql(f"SELECT * FROM fmindex.{table}_nearest(%b, {K})", queries),
                "Python": lambda n, index=index: index.nearest(db.connection, queries[n], K),
                "in memory": lambda n, index=loaded: index.nearest(db.connection, queries[n], K),
            },
            [timing.best(row, K) for row in timing.l2(rows, queries)],
        )
        lines.append((f"{size:,}", *result.values(), f"{cost[0]:.1f}", round(cost[1]), round(cost[2])))
    timing.table(
        "Patches of photographs, 108 numbers each, 10 nearest",
        (
            "Rows",
            "pgvector scan",
            "SQL",
            "Python",
            "In memory",
            "`reindex`, s",
            "Peak memory, MB",
            "Size, MB",
        ),
        lines,
    )


def cosine(db: Database) -> None:
    rows, queries = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k")[-QUERIES:])
    db.make("image", "vector(784)", rows)
    index = db.build("angle", "image", "cosine").searched
    loaded = db.loaded(index)
    units = [
        vectors / np.linalg.norm(vectors, axis=1)[:, None]
        for vectors in (queries.astype(float), rows.astype(float))
    ]
    result = timing.race(
        db.pgvector_scans(f"SELECT id, v <=> %b AS d FROM image ORDER BY d LIMIT {K}", queries)
        | {
            "SQL": db.sql(f"SELECT * FROM fmindex.angle_nearest(%b, {K})", queries),
            "Python": lambda n: index.nearest(db.connection, queries[n], K),
            "Python, in memory": lambda n: loaded.nearest(db.connection, queries[n], K),
        },
        [timing.best(row, K) for row in 1 - units[0] @ units[1].T],
    )
    timing.table(
        "Fashion-MNIST, cosine",
        ("Way", "`nearest`", "× scan / parallel scan"),
        [(name, *timing.beside_scans(result, name)) for name in result],
    )


def words(db: Database) -> None:
    """Each query is a word of the list with two neighbouring letters swapped."""
    rows, random, lines = data.words(), np.random.default_rng(0), []
    chosen = [
        rows[row] for row in random.choice([n for n, word in enumerate(rows) if len(word) > 4], QUERIES)
    ]
    queries = [word[:2] + word[3] + word[2] + word[4:] for word in chosen]
    db.make("word", "text", rows)
    index = db.build("spelling", "word", "levenshtein").searched
    distances = process.cdist(queries, rows, scorer=Levenshtein.distance, score_cutoff=3, dtype=np.uint8)
    for radius in (1, 2):
        scan = f"SELECT id, levenshtein_less_equal(v, %b, {radius}) AS d FROM word"
        result = timing.race(
            {
                "scan": db.sql(f"SELECT * FROM ({scan}) s WHERE d <= {radius} ORDER BY d, id", queries),
                "SQL": db.sql(f"SELECT * FROM fmindex.spelling_within(%b, {radius})", queries),
                "Python": lambda n, radius=radius: index.within(db.connection, queries[n], radius),
            },
            [timing.best(row, radius=radius) for row in distances],
        )
        lines.append((radius, *result.values()))
    timing.table(
        f"{len(rows):,} words, levenshtein",
        ("Radius", "`levenshtein_less_equal` scan", "SQL", "Python"),
        lines,
    )


def command(db: Database) -> None:
    db.make("patch", "vector(108)", as_vectors(data.patches(100_000)))
    db.build("patch", "patch")
    program = str(Path(sys.executable).with_name("fmindex"))
    commands = {
        "Importing numpy, SQLAlchemy and psycopg": [
            sys.executable,
            "-c",
            "import numpy, sqlalchemy, psycopg",
        ],
        "`fmindex search`": [program, "search", "patch", "--row", "7", "-k", "10", "--dsn", db.dsn],
        "`fmindex reindex`, with nothing due": [program, "reindex", "--dsn", db.dsn],
    }
    taken = [
        [timing.seconds(lambda words=words: subprocess.check_output(words)) for words in commands.values()]
        for _ in range(7)
    ]
    timing.table(
        "The command line, from start to exit",
        ("Command", "Seconds"),
        zip(commands, (f"{median(column):.2f}" for column in zip(*taken, strict=True)), strict=True),
    )
