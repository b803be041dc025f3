"""The demo: patches of two photographs, searched by their pixels."""

import os
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from shutil import which
from statistics import median
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

import fmindex
from fmindex.cli import options, output, reindex
from fmindex.cli.options import Dsn
from fmindex.errors import ServerError
from fmindex.store.datasets import demo as store
from fmindex.store.session import connected

SIDE = 8
QUERIES = 20
SCANNED_QUERIES = 3
K = 10


def demo(
    context: typer.Context,
    dsn: Dsn = None,
    step: Annotated[int, typer.Option(min=2, max=64, help="Pixels from one patch to the next.")] = 2,
) -> None:
    """Index 133,000 patches of photographs, search them, and check the answers against a scan."""
    engine = options.server(context, dsn)
    rows = _patches(0, step)
    # These lie between the indexed patches, so none of them is in the table.
    queries = np.random.default_rng(0).permutation(_patches(1, 16))[:QUERIES]
    print(
        f"Loading {len(rows):,} patches of {SIDE}×{SIDE} colour pixels from scikit-learn's two photographs."
    )
    index = fmindex.Index(store.INDEX, table=store.TABLE, column="pixels", metric="l2")
    with connected(engine, "load the demo's table") as connection:
        store.load(connection, rows)
        index.create(connection)
    reindex.reindex_one(engine, index, as_json=False)

    print(f"\nThe {K} nearest patches:")
    expected = [_brute_force(rows, query) for query in queries]
    with connected(engine, "search the demo's table") as connection:
        ways: dict[str, tuple[Callable[[Any], Any], int]] = {
            "index, from Python": (lambda query: index.nearest(connection, query, K), QUERIES),
            "index, from SQL": (lambda query: store.nearest(connection, query, K), QUERIES),
            "scan, in plain SQL": (lambda query: store.scan(connection, query, K), SCANNED_QUERIES),
        }
        timings = [
            (way, count, _checked(find, queries[:count], expected)) for way, (find, count) in ways.items()
        ]
    output.table(("way", "queries", "median"), [(way, count, f"{ms:,.1f} ms") for way, count, ms in timings])
    print("Every answer equals a scan's: the same rows, order and distances.")

    command = (
        "fmindex" if which("fmindex") and "UV" not in os.environ else shlex.quote(str(Path(sys.argv[0])))
    )
    server = " --dsn DSN" if dsn else ""
    url = "DSN" if dsn else '"$FMINDEX_DSN"' if os.environ.get("FMINDEX_DSN") else f'"$({command} db url)"'
    print(f"""
Try next:
  {command} search {store.INDEX} --row 500 -k 5 --explain{server}
  {command} status{server}
  psql {url} -c "{store.example()}"
  {command} create NAME --table TABLE --column COLUMN --metric l2 --dsn postgresql://...
  {command} db stop""")


def _patches(first: int, step: int) -> NDArray[np.uint8]:
    from sklearn.datasets import load_sample_images

    photographs = np.array(load_sample_images().images)
    windows = np.lib.stride_tricks.sliding_window_view(photographs, (SIDE, SIDE), axis=(1, 2))
    return np.asarray(windows[:, first::step, first::step].reshape(-1, 3 * SIDE * SIDE))


def _brute_force(rows: NDArray[np.uint8], query: NDArray[np.uint8]) -> list[tuple[int, float]]:
    differences = rows.astype(np.int32) - query
    distances = np.sqrt(np.einsum("ij,ij->i", differences, differences))
    return [(int(row), float(distances[row])) for row in np.argsort(distances, kind="stable")[:K]]


def _checked(find: Callable[[Any], Any], queries: NDArray[np.uint8], expected: list[Any]) -> float:
    """The median time in milliseconds, if every answer is right."""
    times = []
    for query, right in zip(queries, expected, strict=False):
        start = time.perf_counter()
        answer = find(query)
        times.append(1000 * (time.perf_counter() - start))
        if [tuple(match) for match in answer] != right:
            raise ServerError(f"A search gave {answer}, but brute force gives {right}: please report this.")
    return median(times)
