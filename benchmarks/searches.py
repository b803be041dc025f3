"""The main jobs, each beside its best exact peers."""

import subprocess
import sys
from statistics import median

import numpy as np

from benchmarks import data, jobs, report, timing
from benchmarks.contest import HEADER, OURS, PROGRAM, Contest, cells
from benchmarks.database import Database
from fmindex.ingest.encoders.series import normalised

QUERIES = 60


def fashion(db: Database) -> None:
    rows, queries, lines = data.fashion("train"), data.fashion("t10k")[:QUERIES], []
    for storage in ("default", "plain"):
        contest = Contest(db, jobs.vectors("l2", rows, queries, plain=storage == "plain"), f"{storage}_image")
        for verb in ("nearest", "within"):
            result = getattr(contest, verb)()
            serial = result["pgvector scan"]
            gain = timing.times_faster(serial.median, result["SQL"].median)
            lines.append((storage, f"`{verb}`", *cells(result), serial, gain))
    header = ("Storage", "Search", *HEADER, "Serial scan", "× in SQL")
    report.table("Fashion-MNIST, 60,000 × 784, l2", header, lines)


def build(db: Database) -> None:
    db.make("image", "vector(784)", data.fashion("train").astype(np.float32))
    built = {
        f'`method="{method}"`': db.build(method, "image", method=method) for method in ("auto", "fastmap")
    }
    hnsw = timing.seconds(lambda: db.build_hnsw("image"))
    lines = [
        ("pgvector HNSW", f"{hnsw:.1f}", "", "", round(db.scalar("SELECT pg_relation_size('hnsw')") / 1e6))
    ]
    lines += [
        (
            name,
            f"{it.seconds:.1f}",
            timing.times_faster(hnsw, it.seconds),
            round(it.peak_mb),
            round(it.size_mb),
        )
        for name, it in built.items()
    ]
    report.table(
        "Fashion-MNIST, the first `reindex`",
        ("Index", "Seconds", "× HNSW", "Peak memory, MB", "Size, MB"),
        lines,
    )


def embeddings(db: Database) -> None:
    rows, queries = np.split(data.embeddings(), [100_000])
    contest = Contest(db, jobs.vectors("cosine", rows, queries[:QUERIES]))
    result, answers = contest.nearest(), []
    batch = timing.seconds(
        lambda: answers.extend(contest.index.nearest_many(db.connection, queries[:QUERIES], 10))
    )
    timing.race({"batch": answers.__getitem__}, [timing.best(it, 10) for it in contest.distances])
    report.table(
        "100,000 MiniLM embeddings, cosine, 10 nearest",
        (*HEADER, "`nearest_many`, each"),
        [(*cells(result), f"{1000 * batch / QUERIES:.2f}")],
    )


def words(db: Database) -> None:
    rows, queries, lines = data.words(), data.misspellings()[:QUERIES], []
    contest = Contest(db, jobs.strings(rows, queries))
    for radius in (1, 2, 3, None):
        contest.job = jobs.strings(rows, queries, radius)
        result = contest.within(radius) if radius else contest.nearest()
        gain = timing.times_faster(result["RapidFuzz"].median, result["Python"].median)
        lines.append(
            (f"Radius {radius}" if radius else "10 nearest", *cells(result), result["RapidFuzz"], gain)
        )
    report.table(f"{len(rows):,} words, levenshtein", ("Search", *HEADER, "RapidFuzz", "× in Python"), lines)


def hashes(db: Database) -> None:
    contest = Contest(db, jobs.hashes(*np.split(data.hashes(1_000_000 + QUERIES), [-QUERIES])))
    lines = [(radius, *cells(contest.within(radius))) for radius in (3, 6, 10)]
    report.table("A million perceptual hashes of 64 bits, hamming", ("Radius", *HEADER), lines)


def dtw(db: Database) -> None:
    """The queries come from later in the recording."""
    windows = np.lib.stride_tricks.sliding_window_view(data.ecg(), 128)
    job = jobs.series(normalised(windows[:100_000]), normalised(windows[100_200::125][:QUERIES]), band=6)
    contest = Contest(db, job)
    lines = [(k, *filter(None, cells(contest.nearest(k)))) for k in (1, 10)]
    header = ("k", "A compiled scan with LB_Keogh", *OURS[1:])
    report.table("100,000 normalised ECG windows of 128, dtw with a band of 6", header, lines)


def worst(db: Database) -> None:
    """Where no filter can help."""
    uniform, patches = np.random.default_rng(0).random((50_030, 128)), data.patches(10_030)
    contest = Contest(db, jobs.vectors("l2", uniform[30:], uniform[:30]), "uniform")
    lines = [
        (f"50,000 × 128 uniform random numbers, `{it}`", *cells(getattr(contest, it)()))
        for it in ("nearest", "within")
    ]
    contest = Contest(db, jobs.vectors("l2", patches[30:], patches[:9]), "patch")
    lines.append(("10,000 × 108, a radius that takes in all", *cells(contest.within(1e9))))
    contest = Contest(db, jobs.hashes(*np.split(data.hashes(100_009), [-9])), "hash")
    lines.append(("100,000 hashes, a radius that takes in all", *cells(contest.within(64))))
    contest = Contest(db, jobs.vectors("l2", patches[30:230], patches[:30]), "tiny")
    lines.append(("200 × 108, `nearest`", *cells(contest.nearest())))
    report.table("Where no filter helps", ("Rows and search", *HEADER), lines)


def command(db: Database) -> None:
    db.make("patch", "vector(108)", data.patches(100_000).astype(np.float32))
    db.build("patch", "patch")
    commands = {
        "Importing numpy, SQLAlchemy and psycopg": [
            sys.executable,
            "-c",
            "import numpy, sqlalchemy, psycopg",
        ],
        "`fmindex search`": [PROGRAM, "search", "patch", "--row", "7", "-k", "10", "--dsn", db.dsn],
        "`fmindex reindex`, with nothing due": [PROGRAM, "reindex", "--dsn", db.dsn],
    }
    taken = [
        [timing.seconds(lambda words=words: subprocess.check_output(words)) for words in commands.values()]
        for _ in range(15)
    ]
    times = [median(column) for column in zip(*taken, strict=True)]
    lines = [(name, f"{it:.2f}", f"{it / times[0]:.2f}") for name, it in zip(commands, times, strict=True)]
    report.table("The command line, from start to exit", ("Command", "Seconds", "÷ imports"), lines)
