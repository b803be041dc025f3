"""`python -m benchmarks [PART ...]` prints the tables of docs/performance.md."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import psycopg

from benchmarks import (
    accuracy,
    application,
    approximate,
    breadth,
    calls,
    concepts,
    data,
    fashion,
    maps,
    metrics,
    pairs,
)
from benchmarks.database import Database
from fmindex.embedded.server import Server

PARTS = {
    "fashion": fashion.run,
    "approximate": approximate.run,
    "cosine": breadth.cosine,
    "words": breadth.words,
    "sizes": breadth.sizes,
    "l1": metrics.l1,
    "inner_product": metrics.inner_product,
    "bits": metrics.bits,
    "sets": metrics.sets,
    "haversine": metrics.haversine,
    "dtw": metrics.dtw,
    "pairs": pairs.run,
    "calls": calls.run,
    "ucr": accuracy.ucr,
    "icons": accuracy.icons,
    "digits": accuracy.digits,
    "experiments": maps.experiments,
    "refinement": maps.refinement,
    "med": concepts.med,
    "counties": concepts.counties,
    "streaming": concepts.streaming,
    "command": breadth.command,
    "orm": application.orm,
    "where": application.where,
    "inserts": application.inserts,
    "churn": application.churn,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"There is no part {', '.join(unknown)}: choose from {', '.join(PARTS)}.")
    home = Path(tempfile.mkdtemp(prefix="fmindex-", dir="/tmp"))
    home.chmod(0o755)  # as root, the server runs as nobody
    server = Server(home, 18, pgvector=True)
    try:
        with psycopg.connect(server.start()) as client:
            version = "SELECT current_setting('server_version'), default_version FROM pg_available_extensions"
            postgres, pgvector = client.execute(f"{version} WHERE name = 'vector'").fetchall()[0]
        print(f"PostgreSQL {postgres}, pgvector {pgvector}, {os.cpu_count()} cores.")
        print("Searches are in milliseconds: the median, and in brackets the 95th percentile.")
        for name in names or PARTS:
            with Database(server.url) as db:
                try:
                    PARTS[name](db)
                except data.Missing as missing:
                    print(f"\nThe part {name} was not run: {missing}.")
    finally:
        server.stop()
        shutil.rmtree(home)


if __name__ == "__main__":
    main(sys.argv[1:])
