"""`python -m benchmarks [PART ...]` writes the tables and plots of docs/performance.md."""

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
    growth,
    maps,
    pairs,
    searches,
)
from benchmarks.database import Database
from fmindex.embedded.server import Server

PARTS = {
    "approximate": approximate.run,
    "fashion": searches.fashion,
    "build": searches.build,
    "embeddings": searches.embeddings,
    "words": searches.words,
    "hashes": searches.hashes,
    "dtw": searches.dtw,
    "worst": searches.worst,
    "command": searches.command,
    "small": breadth.small,
    "large": breadth.large,
    "walks": breadth.walks,
    "long": breadth.long_values,
    "growth": growth.sizes,
    "clients": growth.clients,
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
    "where": application.where,
    "inserts": application.inserts,
    "churn": application.churn,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"There is no part {', '.join(unknown)}: choose from {', '.join(PARTS)}.")
    home = Path(tempfile.mkdtemp(prefix="fmindex-", dir="/tmp"))
    home.chmod(0o755)  # as root, the server runs as nobody
    # As after an install by pip, the programs that are started find their bytecode compiled.
    os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(data.FOLDER / "bytecode"))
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
