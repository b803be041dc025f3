"""How good the answers are, as opposed to how fast: published errors, icons and spoken digits."""

import time
from collections import Counter
from pathlib import Path

import numpy as np
from sqlalchemy import column

import fmindex
from benchmarks import data, report
from benchmarks.database import Database

# The UCR archive's 1-nearest-neighbour errors, Euclidean and under DTW with no window.
PUBLISHED = {"GunPoint": (0.0867, 0.0933), "ItalyPowerDemand": (0.0447, 0.0496)}


def ucr(db: Database) -> None:
    lines = []
    for name, published in PUBLISHED.items():
        (rows, classes), (queries, truth) = data.ucr(name, "TRAIN"), data.ucr(name, "TEST")
        for metric, expected in zip(("l2", "dtw"), published, strict=True):
            index = fmindex.add(db.engine, f"{name}_{metric}", rows, metric=metric)
            guessed = [classes[index.nearest(db.connection, query, 1)[0].key] for query in queries]
            error = round(float(np.mean(np.array(guessed) != truth)), 4)
            if error != expected:
                raise AssertionError(f"{name} under {metric} has the error {error}, not {expected}")
            lines.append((name, f"`{metric}`", error, expected))
    report.table(
        "1-nearest-neighbour error on the UCR archive", ("Series", "Metric", "Here", "Published"), lines
    )


def icons(db: Database) -> None:
    """An icon is a name in a category. Links to other icons are left out."""
    paths = [
        path
        for path in sorted(data.icons().rglob("*.png"))
        if not path.is_symlink() and path.parts[-4] == "base"
    ]
    sizes = Counter(path.parts[-2:] for path in paths)
    queries = [path for path in paths if sizes[path.parts[-2:]] > 1]
    lines = []
    for features in ("hash", "histogram"):
        start = time.perf_counter()
        index = fmindex.add(db.engine, features, paths, kind="image", features=features)
        taken = time.perf_counter() - start
        hits = np.array(
            [
                [
                    Path(key).parts[-2:] == path.parts[-2:]
                    for key, _ in index.nearest(db.connection, path, 10, where=column("path") != str(path))
                ]
                for path in queries
            ]
        )
        lines.append(
            (
                f"`{features}`",
                *(f"{it.sum():,} ({it.mean():.0%})" for it in (hits[:, 0], hits.any(axis=1))),
                f"{taken:.0f}",
            )
        )
    header = ("Features", "Another size comes first", "One is among the first 10", "`add`, s")
    report.table(
        f"{len(paths):,} Oxygen icons, of which {len(queries):,} come in other sizes too", header, lines
    )


def digits(db: Database) -> None:
    """Files are named digit_speaker_take."""
    paths = data.spoken_digits()
    tests = [path for path in paths if int(path.stem.split("_")[2]) < 5]
    index = fmindex.add(db.engine, "digit", sorted(set(paths) - set(tests)), kind="sound")
    lines = []
    for name, others in (("All training recordings", False), ("Only those of the other five speakers", True)):
        right = 0
        for path in tests:
            where = ~column("path").contains(path.stem.split("_")[1]) if others else None
            right += Path(index.nearest(db.connection, path, 1, where=where)[0].key).name[0] == path.name[0]
        lines.append((name, f"{right} of {len(tests)} ({right / len(tests):.1%})"))
    report.table("Spoken digits, takes 0 to 4, by the nearest recording", ("Among", "Right"), lines)
